"""A deadline for one call to a node, which tells a node that has stopped from one whose work is long."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path

from ...module_utils._base import commands

# A node that gives no sign of life for this long is lost.
SILENCE = 60.0
_ASK_EVERY = 10.0
# Past the deadline, the time for a last sign of life.
_GRACE = 15.0


def _kill_children() -> None:
    if commands.run(["pkill", "-KILL", "-P", str(os.getpid())]).status != commands.NOT_FOUND:
        return
    # A controller in a slim container image has no pkill.
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{os.getpid()}\n".encode() in status.read_bytes():
                os.kill(int(status.parent.name), signal.SIGKILL)


class Watchdog:
    """While its block runs, it asks the node for signs of life, and hangs up on silence or at the deadline.

    `ask` returns the node's load, or None if the node cannot be reached. It may block for ever. `silence`
    shortens the wait for the first sign of life. `disconnect` ends the shared connection to a node that is silent.
    """

    def __init__(
        self,
        ask: Callable[[], str | None],
        seconds: float,
        silence: float | None = None,
        disconnect: Callable[[], None] = lambda: None,
    ) -> None:
        self._ask, self._seconds, self._silence, self._disconnect = ask, seconds, silence, disconnect
        self._done = threading.Event()
        self._killing = threading.Lock()
        # After hanging up, one of these is set: for how long the node was silent, or the load of one that was alive.
        self.silent_for: float | None = None
        self.load: str | None = None

    def __enter__(self) -> Watchdog:
        threading.Thread(target=self._watch, daemon=True).start()
        if controller := multiprocessing.parent_process():
            threading.Thread(target=self._end_with, args=(controller.pid,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        # A kill that is under way would end the next call's ssh.
        with self._killing:
            pass

    def _end_with(self, controller: int) -> None:
        """Ansible passes on SIGINT and SIGTERM alone. After SIGHUP or SIGKILL, its workers' ssh would stay open."""
        while not self._done.wait(1):
            if os.getppid() != controller:
                _kill_children()
                os._exit(1)

    def _sign_of_life(self, patience: float) -> str | None:
        answers: list[str] = []

        def keep_asking() -> None:
            try:
                while (load := self._ask()) is None:
                    if self._done.wait(2):
                        return
            except Exception:
                # A fault on the controller is no silence of the node. The deadline still holds.
                load = "unknown"
            answers.append(load)

        asking = threading.Thread(target=keep_asking, daemon=True)
        asking.start()
        asking.join(patience)
        return answers[0] if answers else None

    def _watch(self) -> None:
        deadline = time.monotonic() + self._seconds
        while not self._done.wait(min(_ASK_EVERY, max(0, deadline - time.monotonic()))):
            left = deadline - time.monotonic()
            patience = min(self._silence or SILENCE, max(0, left) + _GRACE)
            load = self._sign_of_life(patience)
            if self._done.is_set():
                return
            # A node that has answered once gets the usual time.
            self._silence = None
            if load is None:
                self.silent_for = patience
                with self._killing:
                    self._disconnect()
                self._hang_up()
            elif left <= 0:
                self.load = load
                self._hang_up()

    def _hang_up(self) -> None:
        # A shared connection to a frozen host never times out. This worker's only children are its ssh clients, and
        # Ansible may start more of them before it gives up.
        while not self._done.is_set():
            with self._killing:
                if not self._done.is_set():
                    _kill_children()
            self._done.wait(0.5)
