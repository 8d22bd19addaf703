"""File systems that have no room left."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor

from . import files, mounts
from .commands import run
from .parallel import within

# A write that fails has taken most of what was left, but another process may have freed a little since.
_LEAST_BYTES, _LEAST_SHARE = 2**24, 0.02
_SECONDS = 0.5


def _has_no_room(block_size: int, blocks: int, free_blocks: int, inodes: int, free_inodes: int) -> bool:
    has_no_bytes = free_blocks * block_size < _LEAST_BYTES and free_blocks < blocks * _LEAST_SHARE
    return blocks > 0 and (has_no_bytes or (inodes > 0 and free_inodes == 0))


def _is_full(point: str) -> bool:
    try:
        space = os.statvfs(point)
    except OSError:
        return False
    if space.f_flag & os.ST_RDONLY or not os.path.isdir(point):
        return False
    return _has_no_room(space.f_frsize, space.f_blocks, space.f_bavail, space.f_files, space.f_favail)


def _is_full_on_server(point: str) -> bool:
    """In a process of its own, since a thread that waits for a dead server can keep ours from exiting."""
    told = run(["stat", "-f", "-c", "%S %b %a %c %d", "--", point], _SECONDS, in_memory=True)
    figures = [int(word) for word in told.stdout.split() if word.isdigit()]
    return len(figures) == 5 and _has_no_room(*figures)


def full() -> list[str]:
    """Their mount points. A file server that does not answer is passed over."""
    mountinfo = files.peek("/proc/self/mountinfo")
    sources = mounts.network_sources(mountinfo)
    read_only = {one.point for one in mounts.parse(mountinfo) if "ro" in one.options | one.own_options}
    on_servers = [point for point, source in sources.items() if source and point not in read_only]
    with ThreadPoolExecutor(64) as pool:
        answers = pool.map(_is_full_on_server, on_servers)
        found = within(_SECONDS, _is_full, [point for point, source in sources.items() if not source])
    found.update(zip(on_servers, answers))
    return sorted(point for point, is_full in found.items() if is_full)
