"""Who probes whom, and who logs in to whom. Each node's share does not grow with the cluster."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from ..._plan import preflight
from ..._plan.model import Plan
from ..._run.run import Run
from ..observations import EVERY_PAIR_UP_TO, SAMPLED_PEERS

# The head starts this many daemons itself, and has those start the rest.
_TREE_RADIX = 64


def sampled_peers(at: int, count: int) -> set[int]:
    """Near and far ones in the ring of all nodes. Each is in turn given this one, so every node is probed as often."""
    steps = (1, 2, math.isqrt(count), (count - 1) // 2)
    return {(at + sign * step) % count for step in steps for sign in (1, -1)} - {at}


def _count(run: Run) -> int:
    return int(run.store.once("proof", "count", lambda: sum(map(run.takes_part, run.store.names("slice")))))


def _logins(run: Run, plan: Plan, names: Sequence[str]) -> dict[str, dict[str, list[str]]]:
    logins: dict[str, dict[str, list[str]]] = {name: {} for name in names}
    if plan.proof.managed:
        # Both neighbours in a ring: each key is tried twice, which tells a bad key from a bad door.
        for at, name in enumerate(names):
            for peer in {names[at - 1], names[(at + 1) % len(names)]} - {name}:
                logins[name][peer] = [plan.nodes[peer].hostname]
    else:
        # On a cluster that someone else built, only the head is sure to have keys, and for names of its own choice.
        nodes, has_head = run.nodes(), names[:1] == plan.members[:1] or not run.store.names("failure")
        ways = [(names[0], peer) for peer in names[1:] if has_head]
        ways += itertools.pairwise(names) if len(names) - 1 > _TREE_RADIX else ()
        for name, peer in ways:
            known_as = [plan.nodes[peer].hostname, *preflight.names_of(nodes[peer]), plan.nodes[peer].address]
            logins[name][peer] = list(dict.fromkeys(known_as))
    return logins


def _share_out(run: Run, plan: Plan) -> bool:
    listening, unprivileged = run.store.all("listening"), set(run.store.names("unprivileged"))
    names, sampled = [name for name in plan.nodes if name in listening], _count(run) > EVERY_PAIR_UP_TO
    peers = [{"name": name, "address": plan.nodes[name].address, "ports": listening[name]["ports"]} for name in names]
    logins = _logins(run, plan, names)
    for at, name in enumerate(names):
        others = sampled_peers(at, len(names)) if sampled else set(range(len(names))) - {at}
        share = {
            "peers": [peers[other] for other in sorted(others)],
            "logins": {} if name in unprivileged else logins[name],
            "user": None if name in unprivileged else plan.proof.user,
            "login_port": None if plan.proof.managed else plan.nodes[name].ssh_port,
        }
        run.store.put("probe share", name, share)
    return True


def listen_options(run: Run, forks: int) -> dict[str, Any]:
    count = _count(run)
    expected = SAMPLED_PEERS if count > EVERY_PAIR_UP_TO else count - 1
    # With fewer forks than nodes, the first listener waits for the last batch of probes.
    return {"run_id": run.id, "expected_peers": expected, "lifetime": 30 + 30 * math.ceil(count / forks)}


def probe_options(run: Run, host: str) -> dict[str, Any]:
    run.store.once("proof", "probe shares", lambda: (plan := run.plan()) and _share_out(run, plan))
    return {"run_id": run.id, **run.store.get("probe share", host, {"peers": []})}
