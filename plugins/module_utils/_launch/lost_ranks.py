"""The hosts whose ranks died or froze in a launch that failed."""

from __future__ import annotations

import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_KILLED = re.compile(
    r"noticed\s+that\s+process\s+rank\s+(\d+)\s+with\s+PID\s+\d+\s+on\s+node\s+(\S+)\s+exited\s+on\s+signal\s+(\d+)"
)
_DAEMON_LOST = re.compile(r"lost communication with a remote daemon[\s\S]{0,300}?Remote daemon\s*:\s*\S+ on node (\S+)")
# A rank is frozen if it has said nothing while another has said this often that it is alive.
_MISSED_BEATS = 3


@dataclass(frozen=True)
class Death:
    # mpirun's name for the node.
    node: str
    detail: str
    # The signal that mpirun reports for a rank, if any.
    signal: int | None

    @property
    def from_outside(self) -> bool:
        """Whether it was killed, or its node was lost. A rank that aborts may only have noticed another's error."""
        return self.signal in (None, signal.SIGKILL)


def died(output: str) -> Death | None:
    """The first process to die. SIGALRM does not count, since that is the ranks' own deadline."""
    killed = _KILLED.search(output)
    number = int(killed[3]) if killed else None
    if killed and number != signal.SIGALRM:
        return Death(killed[2], f"rank {killed[1]} died of signal {number}", number)
    if lost := _DAEMON_LOST.search(output):
        return Death(lost[1], "mpirun lost its daemon", number)
    return None


def frozen(events: Sequence[Mapping[str, Any]]) -> list[str]:
    """The hosts with a rank that fell silent. It goes by the order of the events, since clocks may differ."""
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
