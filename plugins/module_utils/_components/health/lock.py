"""One check at a time on a node, and none while its settings change."""

from __future__ import annotations

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator

from ..._base import files, paths
from ..._base.errors import NodeError


class BusyError(NodeError):
    pass


def _acquire(descriptor: int, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                text = f"One of the node's own checks has not ended within {seconds:g} s."
                raise BusyError(f"{text} Look for a `ringup _upkeep` that is stuck, and end it or reboot.") from None
            time.sleep(0.02)


@contextlib.contextmanager
def held(seconds: float) -> Iterator[None]:
    files.make_folders(os.path.dirname(paths.UPKEEP_LOCK))
    # Closed to users, who could otherwise hold it. Being empty, it needs no free block.
    descriptor = os.open(paths.UPKEEP_LOCK, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        _acquire(descriptor, seconds)
        yield
    finally:
        os.close(descriptor)
