"""Which folders lie on a file server, from the text of /proc/self/mountinfo."""

from __future__ import annotations

import os
import re

_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "lustre", "ceph", "gpfs", "beegfs", "wekafs", "fuse.glusterfs")


def network_sources(mountinfo: str) -> dict[str, str | None]:
    """Each mount point with its server and export, or with None for a local file system."""
    sources = {}
    for line in mountinfo.splitlines():
        before, _, after = line.partition(" - ")
        kind, origin, *_ = [*after.split(), ""]
        # The kernel writes a space as \040.
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), before.split()[4])
        sources[point] = origin if kind.startswith(_NETWORK_FILE_SYSTEMS) else None
    return sources


def network_source(path: str, mountinfo: str) -> str | None:
    """The server and export that `path` lies on, or None on a local file system."""
    sources = network_sources(mountinfo)
    above = [point for point in sources if os.path.commonpath([point, path]) == point]
    return sources[max(above, key=len)] if above else None
