"""Lines of progress while one call to a node lasts."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from ...module_utils._base.progress import MARK
from .._report.terminal import plain

_FIRST, _LONGEST = 5.0, 60.0


@contextlib.contextmanager
def showing_progress(title: str, read: Callable[[], str | None], say: Callable[[str], None]) -> Iterator[None]:
    """`read` gives the output of a login that prints the node's line. The pauses grow with the time so far."""
    start, done = time.monotonic(), threading.Event()

    def show() -> None:
        while not done.wait(min(_LONGEST, _FIRST + (time.monotonic() - start) / 5)):
            line = (read() or "").partition(MARK)[2].partition("\n")[0].strip()
            if not done.is_set():
                say(plain(f"{title}, {time.monotonic() - start:.0f} s{': ' if line else ''}{line[:200]}"))

    say(plain(title))
    threading.Thread(target=show, daemon=True).start()
    try:
        yield
    finally:
        done.set()
