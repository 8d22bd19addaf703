"""From measured speeds to slow nodes, slow links, and a fall since the last pass."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from ...module_utils._checks.link_speed.search import Speeds
from ...module_utils._launch.allreduce import Allreduce
from .._diagnosis.findings import Finding, listing, warning
from .._plan.model import Plan

# Smaller messages measure latency, which varies too much.
_COMPARED_FROM = 16 * 2**20
_FALL = 0.5
_TOLD_APART = 3


def slow_findings(measured: Speeds, plan: Plan) -> Iterator[Finding]:
    """A node is slow when most of its links are. What no slow node accounts for is a slow link."""
    peers: dict[str, set[str]] = {}
    slow: dict[str, dict[str, float]] = {}
    for one in measured.speeds:
        for name, peer in ((one.source, one.target), (one.target, one.source)):
            peers.setdefault(name, set()).add(peer)
            if one.slow:
                slow.setdefault(name, {})[peer] = min(one.gbs, slow.get(name, {}).get(peer, one.gbs))
    against = f"GB/s in three measurements, against the cluster's median of {measured.median or 0:.3g}"
    while candidates := [name for name, links in slow.items() if len(links) >= max(2, 2 * len(peers[name]) / 3)]:
        name = max(candidates, key=lambda one: len(slow[one]) / len(peers[one]))
        links, interface = slow.pop(name), shlex.quote(plan.nodes[name].interface)
        evidence = (
            f"{len(links)} of its {len(peers[name])} measured links reach at most {max(links.values()):.3g} {against}."
        )
        fix = f"Check its cable, its switch port and its load: `ethtool {interface}; tc qdisc show dev {interface}`."
        yield warning("slow-node", [name], evidence, fix)
        for peer in peers[name]:
            slow.get(peer, {}).pop(name, None)
            peers[peer].discard(name)
    left = {(name, peer): speed for name, links in slow.items() for peer, speed in links.items() if name < peer}
    fix = "Check the switches and routes between them."
    if len(left) > _TOLD_APART:
        pairs, ends = listing([f"{a} with {b}" for a, b in left], 4), {name for pair in left for name in pair}
        evidence = (
            f"{len(left)} links, which may share an uplink, reach at most {max(left.values()):.3g} {against}: {pairs}."
        )
        yield warning("slow-link", [name for name in plan.nodes if name in ends], evidence, fix)
        return
    for (name, peer), speed in left.items():
        evidence = f"The link between {name} and {peer} reaches {speed:.3g} {against}; their others are sound."
        yield warning("slow-link", [name, peer], evidence, fix)


def fall(now: Allreduce, earlier: Sequence[Allreduce]) -> Finding | None:
    """Only a fall at every large size that both sweeps have is clear."""
    for then in earlier:
        before = {row.bytes: row.busbw for row in then.rows if row.bytes >= _COMPARED_FROM}
        rows = [row for row in now.rows if row.bytes in before]
        same = (then.backend, then.ranks, set(then.hosts)) == (now.backend, now.ranks, set(now.hosts))
        if same and now.complete and rows and all(row.busbw < _FALL * before[row.bytes] for row in rows):
            last = rows[-1]
            evidence = (
                f"{now.backend} reached {last.busbw:.3g} GB/s at {last.bytes // 2**20} MiB, and "
                f"{before[last.bytes]:.3g} in the last pass on these nodes."
            )
            fix = "Look for other load or a changed setting. If it is expected, move the report folder's history away."
            return warning("bandwidth-fall", [], evidence, fix)
    return None
