"""What NCCL's debug log says: the network that was used, and the warnings."""

from __future__ import annotations

import os
import re
import tempfile
import threading
from collections.abc import Callable

# Strongest first: a transport may start up, and even be chosen, without carrying a channel.
_EVIDENCE = (
    r"\bvia NET/([^/\r\n]+)/\d",
    r"NCCL INFO Using network ([^\r\n]*\S)",
    r"NCCL INFO NET/(Socket|IB) ?: Using (?:\[\d|interface )",
)
WARN = "NCCL WARN "
MOST_WARNINGS = 10
LONGEST_WARNING = 500
_MOST_READ = 2**24


def network_used(log: str) -> str | None:
    """NCCL's name for the transport, from one process's output under NCCL_DEBUG=INFO."""
    for pattern in _EVIDENCE:
        names: list[str] = re.findall(pattern, log)
        if names:
            # A fallback is logged after the transport that it replaces.
            return names[-1]
    return None


class DebugFile:
    """A file for NCCL_DEBUG_FILE that passes on the warnings in it. Any thread may call its methods."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        # A file with no name, so that a rank that is killed leaves nothing behind.
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.path = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
        self._warn = warn
        self._lock = threading.Lock()
        self._offset = 0
        self._messages: list[str] = []

    def text(self) -> str:
        return os.pread(self._file.fileno(), _MOST_READ, 0).decode(errors="replace")

    def pass_on_warnings(self) -> list[str]:
        """Hand each new warning's line to `warn`, up to MOST_WARNINGS. Returns the messages so far, without repeats."""
        with self._lock:
            for line in self._new_lines():
                message = line.partition(WARN)[2].strip()[:LONGEST_WARNING]
                if message and message not in self._messages and len(self._messages) < MOST_WARNINGS:
                    self._messages.append(message)
                    self._warn(line[:LONGEST_WARNING])
            return list(self._messages)

    def count_anew(self) -> None:
        """Reset the limit after a stage that went well, so that harmless warnings do not crowd out a later fault's."""
        self.pass_on_warnings()
        with self._lock:
            self._messages.clear()

    def _new_lines(self) -> list[str]:
        """A line that is still being written is left for the next call."""
        unread = os.fstat(self._file.fileno()).st_size - self._offset
        data = os.pread(self._file.fileno(), min(max(unread, 0), _MOST_READ), self._offset)
        whole = data[: data.rfind(b"\n") + 1]
        self._offset += len(whole)
        return whole.decode(errors="replace").splitlines()
