"""From the pairs of nodes between which something failed to the hosts at fault."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable

Edge = tuple[str, str]


def blame(edges: Iterable[Edge], likelier: Iterable[str] = ()) -> dict[str, list[Edge]]:
    """Few hosts that account for all failed (source, target) pairs, each with the pairs that it accounts for.

    Where a pair leaves it open, a host among `likelier` is taken, and else the target.
    """
    left, suspects = set(edges), set(likelier)
    touching: dict[str, set[Edge]] = {}
    for edge in left:
        for host in edge:
            touching.setdefault(host, set()).add(edge)
    inbound = Counter(target for _, target in left)
    blamed = {}
    queue = sorted((-len(own), host not in suspects, -inbound[host], host) for host, own in touching.items())
    while queue:
        count, unsuspected, calls, host = heapq.heappop(queue)
        own = touching[host] & left
        if len(own) == -count:
            blamed[host] = sorted(own)
            left -= own
        elif own:
            heapq.heappush(queue, (-len(own), unsuspected, calls, host))
    return blamed


def common_hosts(edges: Iterable[Edge]) -> list[str]:
    """The host that all pairs have in common. A single pair leaves both in question; unrelated pairs name nobody."""
    pairs = [set(edge) for edge in edges]
    return sorted(set.intersection(*pairs)) if pairs else []
