"""The file systems that are full, or that have turned read-only."""

from __future__ import annotations

import errno
import os
import time

from ..._base import disks, mounts
from ..._base.files import peek
from .model import Disk

_WRITTEN_BY_JOBS = ("/tmp", "/var/tmp", "/dev/shm")
_VITAL = ("/", "/var/log", "/home", *_WRITTEN_BY_JOBS)
_ON_DISKS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs")
# What btrfs, and ext4 under some kernels, show once an error has stopped them.
_STOPPED = {"ro", "emergency_ro", "shutdown"}


def _holders(paths: tuple[str, ...], points: list[str]) -> set[str]:
    above = ([point for point in points if os.path.commonpath([point, path]) == point] for path in paths)
    return {max(own, key=len) for own in above if own}


def has_failed(mount: mounts.Mount, root: str = "") -> bool:
    """XFS never shows that in its options, and ext4 does not under many kernels, Debian 12's among them."""
    if mount.kind == "xfs":
        try:
            os.stat(mount.point)
        except OSError as error:
            return error.errno == errno.EIO
    name = os.path.basename(os.path.realpath(f"{root}/sys/dev/block/{mount.device}"))
    last_error = int(peek(f"{root}/sys/fs/ext4/{name}/last_error_time") or 0)
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    return last_error > booted and "errors=remount-ro" in peek(f"{root}/proc/fs/ext4/{name}/options")


def read_only(mountinfo: str, fstab: str) -> list[Disk]:
    """Those that should be writable. An image's root, a snap and a sandbox's bind mounts are read-only by design."""
    table = {one.point: one for one in mounts.parse(mountinfo)}
    entries = (fields for line in fstab.splitlines() if len(fields := line.partition("#")[0].split()) > 3)
    meant_writable = {fields[1] for fields in entries if "ro" not in fields[3].split(",")}
    for_jobs, vital = _holders(_WRITTEN_BY_JOBS, list(table)), _holders(_VITAL, list(table))
    found = []
    for point, mount in table.items():
        # An error leaves the mount's own flag as it was. `remount,ro` sets both.
        is_stopped = mount.kind in _ON_DISKS and (bool(_STOPPED & mount.own_options) or has_failed(mount))
        has_turned = is_stopped and ("rw" in mount.options or point in meant_writable)
        if has_turned or (point in for_jobs and "ro" in mount.options | mount.own_options):
            found.append(Disk(point, point in vital))
    return found


def faulty() -> tuple[list[Disk], list[Disk]]:
    """The full ones, and the read-only ones."""
    mountinfo = peek("/proc/self/mountinfo")
    sources = mounts.network_sources(mountinfo)
    vital = _holders(_VITAL, list(sources))
    full = [Disk(point, point in vital, sources.get(point) or "") for point in disks.full()]
    return full, read_only(mountinfo, peek("/etc/fstab"))
