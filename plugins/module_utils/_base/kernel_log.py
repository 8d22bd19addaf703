"""The kernel's messages. Most distributions close /dev/kmsg to users, and open the journal to some groups."""

from __future__ import annotations

import math
import os
import re
import time
from typing import NamedTuple

from .commands import run

KMSG = "/dev/kmsg"
# Priority, sequence number, microseconds since boot, flags; then the text.
_RECORD = re.compile(r"^\d+,\d+,(\d+),[^;\n]*;(.*)", re.MULTILINE)
_FIRST_RECORD = re.compile(r"\d+,[01],")
# As `journalctl --output=short-monotonic` has it. The further lines of a message are indented.
_JOURNAL_LINE = re.compile(r"^(?:\[ *([\d.]+)\] \S+ (?:kernel: |unknown: )?| +)(.*)", re.MULTILINE)
_BOOT_SECONDS = 10
_JOURNALCTL = ("journalctl", "--dmesg", "--quiet", "--no-pager")


class Line(NamedTuple):
    # After boot.
    seconds: float
    text: str


def kmsg_lines(text: str) -> list[Line]:
    """A message of several lines has its line ends escaped."""
    records = _RECORD.findall(text)
    return [Line(int(micro) / 1e6, line) for micro, message in records for line in message.split(r"\x0a")]


def journal_lines(text: str) -> list[Line]:
    lines: list[Line] = []
    for seconds, message in _JOURNAL_LINE.findall(text):
        lines.append(Line(float(seconds) if seconds else lines[-1].seconds if lines else 0.0, message))
    return lines


def parse_kmsg(text: str, since: float) -> list[str]:
    """`since` is in seconds after boot."""
    return [line.text for line in kmsg_lines(text) if line.seconds >= since]


def _read_kmsg() -> str:
    descriptor = os.open(KMSG, os.O_RDONLY | os.O_NONBLOCK)
    records: list[bytes] = []
    try:
        while True:
            try:
                record = os.read(descriptor, 2**16)
            except BrokenPipeError:
                # The kernel has overwritten that record meanwhile.
                continue
            except BlockingIOError:
                record = b""
            if not record:
                return b"".join(records).decode(errors="replace")
            records.append(record)
    finally:
        os.close(descriptor)


def _journal(*selection: str) -> list[str]:
    return run([*_JOURNALCTL, "--output=cat", *selection], 1, in_memory=True).stdout.splitlines()


def recent(seconds: float) -> list[str] | None:
    """None if the log is closed to this user."""
    try:
        if text := _read_kmsg():
            return parse_kmsg(text, time.monotonic() - seconds)
    except OSError:
        pass
    # To a user who may not read it, the journal is merely empty. A kernel has always said something since boot.
    return _journal(f"--since=@{int(time.time() - seconds)}") if _journal("--lines=1") else None


def since_boot(seconds: float) -> tuple[list[Line], str]:
    """The lines, and whether the log is `whole`, `partial` or `closed`. The journal gets `seconds`."""
    try:
        text = _read_kmsg()
    except OSError:
        text = ""
    in_ring = kmsg_lines(text)
    if _FIRST_RECORD.match(text):
        return in_ring, "whole"
    # A firewall that logs fills the kernel's ring within hours, and only the journal then has what came before.
    # The newest come first, in case its time runs out.
    told = run([*_JOURNALCTL, "--output=short-monotonic", "--reverse"], seconds, in_memory=True)
    start = in_ring[0].seconds if in_ring else math.inf
    earlier = sorted((one for one in journal_lines(told.stdout) if one.seconds < start), key=lambda one: one.seconds)
    if not (earlier or in_ring or told.timed_out):
        return [], "closed"
    # The journal too drops its oldest lines.
    is_whole = bool(earlier) and earlier[0].seconds < _BOOT_SECONDS and not told.timed_out
    return earlier + in_ring, "whole" if is_whole else "partial"
