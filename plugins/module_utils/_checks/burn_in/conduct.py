"""Starting all nodes' load at once, and following it. It ends on every node when this process ends."""

from __future__ import annotations

import contextlib
import json
import resource
import socket
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from ..._base import hangup
from ..._base.codec import decode
from ..._base.ports import reason
from .agent import SILENCE
from .model import BURN, TITLES, NodeLoad


class _Node(threading.Thread):
    def __init__(self, place: tuple[str, int], run_id: str, patience: float) -> None:
        super().__init__(daemon=True)
        self._place, self._run_id, self._patience = place, run_id, patience
        self.result = NodeLoad()
        self.figures: dict[str, Any] = {}

    def run(self) -> None:
        try:
            connection = socket.create_connection(self._place, self._patience)
        except OSError as error:
            self.result.given_up = f"its agent could not be reached: {reason(error)}"
            return
        with connection, connection.makefile("rb") as lines, contextlib.suppress(OSError, ValueError):
            connection.sendall(f"{self._run_id}\n".encode())
            for message in map(json.loads, lines):
                self.figures = message.get("figures", self.figures)
                if "result" in message:
                    self.result = decode(NodeLoad, message["result"])
                if message.get("is_last"):
                    return
                connection.sendall(b"\n")
        if self.figures:
            self.result.lost_during = self.figures["test"]
        else:
            self.result.given_up = "its agent did not answer"


def progress_line(figures: list[dict[str, Any]]) -> str:
    """From the figures of the nodes that are still at work."""
    tests = Counter(one["test"] for one in figures)
    parts = [f"{TITLES[test]} on {count} node{'s' if count > 1 else ''}" for test, count in tests.items()]
    if rates := [rate for one in figures if one["test"] == BURN for rate in one["tflops"]]:
        parts.append(f"{len(rates)} GPUs at a median of {statistics.median(rates):.3g} TFLOP/s, least {min(rates):.3g}")
    if celsius := max((one["celsius"] for one in figures), default=0):
        parts.append(f"up to {celsius} C")
    if wrong := sum(one["wrong"] for one in figures):
        parts.append(f"WRONG RESULTS on {wrong}")
    return "; ".join(parts)


def conduct(
    agents: Mapping[str, tuple[str, int]],
    run_id: str,
    factor: int,
    seconds: float,
    tell: Callable[[str], None],
    may_go_on: Callable[[], bool] = lambda: True,
) -> dict[str, NodeLoad]:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    nodes = {name: _Node(place, run_id, SILENCE * factor) for name, place in agents.items()}
    deadline = time.monotonic() + seconds
    for node in nodes.values():
        node.start()
    while (working := [node for node in nodes.values() if node.is_alive()]) and not hangup.has_gone():
        if (is_late := time.monotonic() > deadline) or not may_go_on():
            why = f"its tests had not ended after {seconds:.0f} s" if is_late else "Slurm ended the test's job"
            for node in working:
                node.result.given_up = why
            break
        tell(progress_line([node.figures for node in working if node.figures]))
        working[0].join(0.5)
    return {name: node.result for name, node in nodes.items()}
