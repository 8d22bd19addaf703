"""A worker's bare mount point. Nobody may write to it, since the mount would hide those files."""

from __future__ import annotations

import contextlib
import fcntl
import os
import stat
import struct

from ..._base import files
from .record import Record, Share

# From linux/fs.h, for 64 bits. chattr would do the same, but small images lack it.
_GET_FLAGS, _SET_FLAGS, _IMMUTABLE = 0x80086601, 0x40086602, 0x10


def _set_immutable(path: str, wanted: bool) -> None:
    """Where the file system lacks the flag, the mode still keeps out all but root."""
    handle = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        with contextlib.suppress(OSError):
            flags = struct.unpack_from("i", fcntl.ioctl(handle, _GET_FLAGS, bytes(8)))[0]
            flags = flags | _IMMUTABLE if wanted else flags & ~_IMMUTABLE
            fcntl.ioctl(handle, _SET_FLAGS, struct.pack("ii", flags, 0))
    finally:
        os.close(handle)


def as_found(share: Share) -> Record:
    """What `restore` needs to know."""
    missing, path = [], share.path
    while not os.path.lexists(path):
        missing.append(path)
        path = os.path.dirname(path)
    return Record(share, made=missing, mode=None if missing else stat.S_IMODE(os.stat(path).st_mode))


def lock(path: str) -> None:
    files.make_folders(path)
    _set_immutable(path, False)
    os.chmod(path, 0o555)
    _set_immutable(path, True)


def restore(record: Record) -> None:
    path = record.share.path
    if os.path.isdir(path) and not os.path.islink(path):
        _set_immutable(path, False)
        os.chmod(path, 0o755 if record.mode is None else record.mode)
    for folder in record.made:
        # One that holds files stays.
        with contextlib.suppress(OSError):
            os.rmdir(folder)
