"""A job's output, as tagged lines on the terminal and in its record."""

from __future__ import annotations

import collections
import os
import select
import time

from .. import wire
from ..records import Record
from ..terminal import own_lines

# A line without an end, such as a progress bar, is shown after this many seconds.
PATIENCE = 1.0
_LONGEST_LINE = 2**20
# Enough for a worker's traceback and torchrun's own after it.
_KEPT_LINES, _KEPT_LENGTH = 300, 1000


def _last_drawn(line: bytes) -> bytes:
    """What a terminal would show of a line that was redrawn."""
    return line.rstrip(b"\r").rpartition(b"\r")[2]


class Lines:
    """One stream of one process, cut into lines."""

    def __init__(self) -> None:
        self._open, self._since, self._was_cut = b"", 0.0, False
        self.last: collections.deque[bytes] = collections.deque(maxlen=_KEPT_LINES)

    def _done(self, lines: list[bytes]) -> list[bytes]:
        lines = [_last_drawn(line) for line in lines]
        self.last.extend(line[:_KEPT_LENGTH] for line in lines[-_KEPT_LINES:])
        return lines

    def add(self, data: bytes, now: float) -> list[bytes]:
        if self._was_cut:
            data, self._was_cut = data.removeprefix(b"\n"), False
        *whole, rest = (self._open + data).split(b"\n")
        if whole or not self._open:
            self._since = now
        self._open = rest
        return self._done(whole) + (self.rest() if len(rest) > _LONGEST_LINE else [])

    def rest(self, begun_before: float = float("inf")) -> list[bytes]:
        if not self._open or self._since > begun_before:
            return []
        line, self._open, self._was_cut = self._open, b"", True
        return self._done([line])


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            select.select([], [descriptor], [])


class Output:
    def __init__(self) -> None:
        self.record: Record | None = None
        # Nobody reads the terminal any more, as after `| head`.
        self.is_unread = False
        self._lines: dict[tuple[str, int], Lines] = collections.defaultdict(Lines)
        self._keeps = True

    def _write(self, stream: int, data: bytes) -> None:
        if self.record and self._keeps:
            try:
                _write_all(self.record.output.fileno(), data)
            except OSError as error:
                self._keeps = False
                self.say(f"The rest of the output is not kept for `ringup logs`: {error.strerror}.")
        try:
            _write_all(stream, data)
        except BrokenPipeError:
            self.is_unread = True
        except OSError:
            # A full disk or a closed terminal is no reason to lose a job.
            return

    def _show(self, tag: str, stream: int, lines: list[bytes]) -> None:
        if lines:
            start = f"[{tag}] ".encode()
            self._write(stream, b"".join(start + line + b"\n" for line in lines))

    def add(self, tag: str, stream: int, data: bytes) -> None:
        self._show(tag, stream, self._lines[tag, stream].add(data, time.monotonic()))

    def show_open_lines(self, older_than: float = 0) -> None:
        for (tag, stream), lines in self._lines.items():
            self._show(tag, stream, lines.rest(time.monotonic() - older_than))

    def last_lines(self, tag: str, stream: int) -> list[str]:
        self._show(tag, stream, self._lines[tag, stream].rest())
        return [line.decode(errors="replace") for line in self._lines[tag, stream].last]

    def say(self, text: str) -> None:
        self._write(wire.STDERR, own_lines(text).encode())
