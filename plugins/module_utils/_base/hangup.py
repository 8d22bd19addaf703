"""Whether the controller still waits for this module. After Ctrl-C there, nothing of ours should run on."""

from __future__ import annotations

import select
import signal
import threading

_signals: list[int] = []


def watch() -> None:
    """A terminal's hang-up, or a local controller's signal, would end this process and leave its children."""
    # Only the main thread may do this, and it has before it started any other.
    if threading.current_thread() is not threading.main_thread():
        return
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: _signals.append(received))


def has_gone() -> bool:
    """Without a terminal, sshd sends no signal. It only stops reading our output."""
    output = select.poll()
    output.register(1, select.POLLERR | select.POLLHUP)
    return bool(_signals or output.poll(0))
