"""Who probes whom, and who logs in to whom. Each node's share does not grow with the cluster."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ....module_utils._checks.mesh.probe import Peer
from ....module_utils._checks.mesh.steps import LISTEN, ListenRequest, ProbeRequest
from ..._plan import preflight
from ..._plan.model import Plan
from ..check import Context
from ..observations import Observations, StepRequest

# In a larger cluster, each node probes only so many others.
EVERY_PAIR_UP_TO, SAMPLED_PEERS = 64, 8
# The head starts this many daemons itself, and has those start the rest.
_TREE_RADIX = 64


def is_sampled(seen: Observations) -> bool:
    return len(seen.asked(LISTEN)) > EVERY_PAIR_UP_TO


def sampled_peers(at: int, count: int) -> set[int]:
    """Near and far nodes in a ring of all. The choice is symmetric, so every node is probed equally often."""
    steps = (1, 2, math.isqrt(count), (count - 1) // 2)
    return {(at + sign * step) % count for step in steps for sign in (1, -1)} - {at}


def neighbours(at: int, names: Sequence[str]) -> list[str]:
    """In a ring of all nodes."""
    return sorted({names[at - 1], names[(at + 1) % len(names)]} - {names[at]})


def _logins(seen: Observations, plan: Plan, names: Sequence[str]) -> dict[str, dict[str, list[str]]]:
    logins: dict[str, dict[str, list[str]]] = {name: {} for name in names}
    if not plan.proof.needs_logins:
        return logins
    if plan.proof.managed:
        # Each node logs in to both neighbours: two failures from it point to its key, two failures into it to its sshd.
        for at, name in enumerate(names):
            logins[name] = {peer: [plan.nodes[peer].hostname] for peer in neighbours(at, names)}
        return logins
    # On a cluster that someone else built, only the head is sure to have keys, and for names of its own choice.
    ways: list[tuple[str, str]] = []
    if names[:1] == plan.members[:1] or not (seen.failures or seen.failed(LISTEN)):
        ways += [(names[0], peer) for peer in names[1:]]
    if len(names) - 1 > _TREE_RADIX:
        ways += zip(names, names[1:])
    for name, peer in ways:
        known_as = [plan.nodes[peer].hostname, *preflight.names_of(seen.nodes[peer]), plan.nodes[peer].address]
        logins[name][peer] = list(dict.fromkeys(known_as))
    return logins


def listen_requests(context: Context) -> Iterator[StepRequest[ListenRequest]]:
    hosts, batches = context.hosts, context.batches
    expected = SAMPLED_PEERS if len(hosts) > EVERY_PAIR_UP_TO else len(hosts) - 1
    # A listener waits for the slowest node of this phase, which may be frozen, and then for the last batch of probes.
    lifetime = 30 + context.visits_last(batches)
    for name in hosts:
        yield StepRequest(name, ListenRequest(context.plan.nodes[name].address, context.run_id, expected, lifetime), 30)


def probe_requests(context: Context) -> Iterator[StepRequest[ProbeRequest]]:
    seen, plan = context.seen, context.plan
    listening, unprivileged = seen.of(LISTEN), set(seen.unprivileged)
    names = [name for name in plan.nodes if name in listening]
    peers = [Peer(name, plan.nodes[name].address, listening[name].ports) for name in names]
    logins = _logins(seen, plan, names)
    for at, name in enumerate(names):
        others = sampled_peers(at, len(names)) if is_sampled(seen) else set(range(len(names))) - {at}
        request = ProbeRequest(
            run_id=context.run_id,
            peers=[peers[other] for other in sorted(others)],
            ssh_port=plan.nodes[name].ssh_port,
            logins={} if name in unprivileged else logins[name],
            user=None if name in unprivileged else plan.proof.user,
            login_port=None if plan.proof.managed else plan.nodes[name].ssh_port,
            timeout=context.stretched(ProbeRequest.timeout),
        )
        yield StepRequest(name, request, 90 + len(request.peers) + 4 * len(request.logins))
