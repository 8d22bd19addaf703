"""Keeping the number of drained nodes under the ceiling, although each node decides by itself.

Slurm has no atomic "drain unless", so a node drains itself first and counts afterwards. It stays drained only if it
has seen a count that fits. Of any nodes that stay, the last to drain has seen all the others, so they fit too. The
order of the names only settles who gives way.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable

from ....module_utils._components.health import reasons
from ....module_utils._survey.slurm_facts import SlurmNode

_WAIT_SECONDS, _PAUSE_SECONDS = 5, 0.5


def drained_by_checks(nodes: Iterable[SlurmNode]) -> set[str]:
    return {node.name for node in nodes if reasons.is_drained_by_a_check(node)}


def may_stay_drained(name: str, most: int, earlier: Collection[str], look: Callable[[], list[SlurmNode]]) -> bool:
    """`earlier` were drained before this node was, and so go first."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        others = drained_by_checks(look()) - {name}
        if len(others) < most:
            return True
        ahead = [other for other in others if other in earlier or other < name]
        if len(ahead) >= most or time.monotonic() > deadline:
            return False
        time.sleep(_PAUSE_SECONDS)
