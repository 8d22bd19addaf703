"""The hosts whose ranks died or froze in a launch that failed."""

from __future__ import annotations

import re
import signal
from collections.abc import Mapping, Sequence
from typing import Any

_KILLED = re.compile(
    r"noticed\s+that\s+process\s+rank\s+(\d+)\s+with\s+PID\s+\d+\s+on\s+node\s+(\S+)\s+exited\s+on\s+signal\s+(\d+)"
)
_DAEMON_LOST = re.compile(r"lost communication with a remote daemon[\s\S]{0,300}?Remote daemon\s*:\s*\S+ on node (\S+)")
# A rank is frozen if it has said nothing while another has said this often that it is alive.
_MISSED_BEATS = 3


def died(output: str) -> tuple[str, str] | None:
    """mpirun's name for the node on which a process died first, and what happened there."""
    if (killed := _KILLED.search(output)) and int(killed[3]) != signal.SIGALRM:
        return killed[2], f"rank {killed[1]} died of signal {killed[3]}"
    if lost := _DAEMON_LOST.search(output):
        return lost[1], "mpirun lost its daemon"
    return None


def was_killed(output: str) -> bool:
    """From outside. A rank that aborts or crashes may only have noticed another's error."""
    killed = _KILLED.search(output)
    return int(killed[3]) == signal.SIGKILL if killed else bool(_DAEMON_LOST.search(output))


def frozen(events: Sequence[Mapping[str, Any]]) -> list[str]:
    """By the order in which mpirun passed the events on, since the nodes' clocks may differ."""
    last: dict[tuple[str, int], int] = {}
    beats: dict[tuple[str, int], list[int]] = {}
    ended = set()
    for at, event in enumerate(events):
        if "pid" in event:
            rank = (event["host"], event["pid"])
            last[rank] = at
            if event["event"] == "alive":
                beats.setdefault(rank, []).append(at)
            elif event["event"] in ("done", "error"):
                ended.add(rank)
    since = max((one[-_MISSED_BEATS] for one in beats.values() if len(one) >= _MISSED_BEATS), default=-1)
    return sorted({rank[0] for rank, at in last.items() if at < since and rank not in ended})
