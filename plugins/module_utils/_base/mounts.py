"""The mounts, and which folders lie on a file server, from the text of /proc/self/mountinfo."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "lustre", "ceph", "gpfs", "beegfs", "wekafs", "fuse.glusterfs")


class Mount(NamedTuple):
    point: str
    kind: str
    origin: str
    # MAJOR:MINOR.
    device: str
    # Those of this mount, and those of the file system, which may be mounted elsewhere too.
    options: set[str]
    own_options: set[str]


def parse(mountinfo: str) -> Iterator[Mount]:
    for line in mountinfo.splitlines():
        before, _, after = line.partition(" - ")
        _, _, device, _, point, options, *_ = [*before.split(), ""]
        kind, origin, own_options, *_ = [*after.split(" "), "", ""]
        # The kernel writes a space as \040.
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), point)
        yield Mount(point, kind, origin, device, set(options.split(",")), set(own_options.split(",")))


def network_sources(mountinfo: str) -> dict[str, str | None]:
    """Each mount point with its server and export, or with None for a local file system."""
    return {one.point: one.origin if one.kind.startswith(_NETWORK_FILE_SYSTEMS) else None for one in parse(mountinfo)}


def network_source(path: str, mountinfo: str) -> str | None:
    """The server and export that `path` lies on, or None on a local file system."""
    sources = network_sources(mountinfo)
    above = [point for point in sources if os.path.commonpath([point, path]) == point]
    return sources[max(above, key=len)] if above else None
