"""One line on how far a long step is, in a file that the controller reads over a connection of its own."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator

MARK = "@ringup-progress "


def path(run_id: str) -> str:
    return f"/tmp/ringup-progress-{run_id}"


@contextlib.contextmanager
def told(run_id: str) -> Iterator[Callable[[str], None]]:
    """Gives the function that replaces the line. Ansible's own user, who reads it, may not be this one."""
    descriptor = os.open(path(run_id), os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    os.fchmod(descriptor, 0o644)

    def tell(line: str) -> None:
        with contextlib.suppress(OSError):
            os.ftruncate(descriptor, os.pwrite(descriptor, f"{MARK}{line}\n".encode(), 0))

    try:
        yield tell
    finally:
        os.close(descriptor)
        with contextlib.suppress(FileNotFoundError):
            os.remove(path(run_id))
