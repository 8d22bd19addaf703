"""What is mounted at a folder, and who uses it. All of it comes from /proc, so a dead server holds nothing up."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from ..._base import mounts
from ..._base.files import peek
from ..._base.mounts import Mount
from ..._base.ports import process_ids


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def table() -> list[Mount]:
    return list(mounts.parse(peek("/proc/self/mountinfo")))


def holder(path: str) -> Mount:
    """The mount that the path lies on. Of several at one point, the last covers the others."""
    above = [one for one in reversed(table()) if is_within(path, one.point)]
    # In a chroot, the root is not listed.
    return max(above, key=lambda one: len(one.point), default=Mount("/", "unknown", "", "", set(), set()))


def is_share(mount: Mount, path: str) -> bool:
    """The server's name is not compared: the kernel shows the one by which it first mounted that file system."""
    return mount.point == path and mount.kind == "nfs4" and mount.origin.endswith(f":{path}")


def is_mounted(path: str) -> bool:
    return is_share(holder(path), path)


def _held_by(pid: int) -> Iterator[str]:
    links = ["cwd", "exe"]
    with contextlib.suppress(OSError):
        links += [f"fd/{number}" for number in os.listdir(f"/proc/{pid}/fd")]
    for link in links:
        with contextlib.suppress(OSError):
            yield os.readlink(f"/proc/{pid}/{link}")


def users(path: str) -> list[str]:
    """The processes that work in the folder, run from it, or have a file open in it."""
    using = [pid for pid in process_ids() if any(is_within(held, path) for held in _held_by(pid))]
    return [f"{peek(f'/proc/{pid}/comm')} (pid {pid})" for pid in using]
