"""A worker, as the node's agent starts and hears it."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

from ..._base.commands import tail

_MARK = "@ringup "
_ENDS = ("done", "failed", "unable")


class Worker:
    def __init__(self, command: Sequence[str], order: Mapping[str, Any]) -> None:
        self._process = subprocess.Popen(
            [*command, json.dumps(order)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            text=True,
            errors="replace",
        )
        # The latest of each kind.
        self.events: dict[str, dict[str, Any]] = {}
        self._heard, self._other = time.monotonic(), ""
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            if line.startswith(_MARK):
                event = json.loads(line.removeprefix(_MARK))
                self.events[event["event"]], self._heard = event, time.monotonic()
            elif line.strip():
                self._other = line

    @property
    def is_burning(self) -> bool:
        return "tflops" in self.events.get("beat", {}) and self._process.poll() is None

    def is_over(self, patience: float) -> bool:
        return self._process.poll() is not None or time.monotonic() - self._heard > patience

    def kill(self) -> None:
        if self._process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def ending(self, patience: float) -> dict[str, Any]:
        """Its last event, or one that is made up from how it ended. Call it once the worker is over."""
        status = self._process.poll()
        self.kill()
        # A program that the login has left behind may hold the pipe open.
        self._listener.join(2)
        if told := next((self.events[kind] for kind in _ENDS if kind in self.events), None):
            return told
        how = f"it gave no sign of work for {patience:g} s" if status is None else f"it ended with status {status}"
        said = f": {tail(self._other, 1)[:200]}" if self._other else ""
        if "started" not in self.events:
            return {"event": "unable", "text": f"the job user's login did not start the test; {how}{said}"}
        # Someone else has ended it, or the kernel for lack of the host's memory.
        if status is not None and abs(status) % 128 in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            return {"event": "unable", "text": "its process was killed"}
        return {"event": "failed", "text": how + said}
