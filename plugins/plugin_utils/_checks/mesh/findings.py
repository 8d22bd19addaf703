"""From failed probes to the hosts at fault."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator, Sequence
from ipaddress import IPv4Address, IPv4Network

from ....module_utils._checks.mesh.probe import BLACK_HOLE, SILENT
from ....module_utils._checks.mesh.steps import PROBE
from ..._components.firewall.advice import firewall_fix
from ..._diagnosis.blame import Edge, blame
from ..._diagnosis.findings import Finding, error, hosts_of, listing, warning
from ..._plan.model import Node, Plan
from ..._plan.network import address_of
from ..job_view.interfaces import mtu_of
from ..launches.results import sweeps
from ..observations import Observations
from .failed_logins import login_faults
from .requests import EVERY_PAIR_UP_TO, SAMPLED_PEERS, is_sampled

# Those of Docker and podman.
_ENGINE_BRIDGES = (IPv4Network("172.17.0.0/16"), IPv4Network("10.88.0.0/16"))


def _dropped_out(seen: Observations) -> set[str]:
    return {*seen.failures, *seen.failed(PROBE)}


def _everywhere(edges: Collection[Edge], seen: Observations) -> bool:
    """Where no node gets through to any other, the fault lies between them all."""
    count = len(seen.of(PROBE))
    return count > 2 and len(edges) >= count * (SAMPLED_PEERS if is_sampled(seen) else count - 1)


def _blocked(seen: Observations, plan: Plan, without_sshd: set[str]) -> Iterator[Finding]:
    reasons: dict[Edge, str] = {}
    gone = _dropped_out(seen)
    for source, probe in seen.of(PROBE).items():
        for one in probe.blocked:
            explained = one.reason in (BLACK_HOLE, SILENT) or (one.kind == "ssh" and one.peer in without_sshd)
            if one.peer not in gone and not explained:
                reasons.setdefault((source, one.peer), f"port {one.port}: {one.reason}")
    filtering = [name for name, node in seen.nodes.items() if node.survey.firewall.kind]
    if _everywhere(reasons, seen) and not filtering:
        hosts = [name for name in plan.nodes if name in seen.of(PROBE)]
        fix = "Allow all TCP between the members' addresses, in their packet filters and in any cloud or switch rule."
        yield error("firewall", hosts, f"TCP is blocked between all of them ({next(iter(reasons.values()))}).", fix)
        return
    for host, edges in blame(reasons, filtering).items():
        sources, targets = [s for s, t in edges if t == host], [t for s, t in edges if s == host]
        ways = []
        if sources:
            ways.append(f"{listing(sources)} cannot connect to it")
        if targets:
            ways.append(f"it cannot connect to {listing(targets)}")
        evidence = f"TCP is blocked: {', and '.join(ways)} ({reasons[edges[0]]})."
        me, peers = plan.nodes[host], [plan.nodes[name].address for name in dict.fromkeys(sources + targets)]
        if sources:
            fix = firewall_fix(seen.nodes[host], me.address, me.interface, peers)
        else:
            fix = f"Allow all outgoing TCP from {me.address} to {listing(peers)}."
        yield error("firewall", [host], evidence, fix)


def _black_holes(seen: Observations, plan: Plan) -> Iterator[Finding]:
    edges = {
        (name, one.peer) for name, probe in seen.of(PROBE).items() for one in probe.blocked if one.reason == BLACK_HOLE
    }
    blamed = blame(edges)
    if blamed:
        at_fault = seen.of(PROBE) if _everywhere(edges, seen) else blamed
        hosts = [name for name in plan.nodes if name in at_fault]
        mtu, interface = mtu_of(seen, plan, hosts[0]), shlex.quote(plan.nodes[hosts[0]].interface)
        fix = f"Let the switch ports pass {mtu} bytes, or lower the MTU on all nodes: `ip link set {interface} mtu N`."
        yield error("mtu-mismatch", hosts, f"On the way to and from its peers, {BLACK_HOLE}.", fix)


def _behind_a_bridge(node: Node) -> bool:
    own = [IPv4Address(address_of(one)) for one in node.survey.interfaces if one.name != "lo"]
    return node.survey.platform.container and bool(own) and all(any(a in net for net in _ENGINE_BRIDGES) for a in own)


def in_place_of_network(finding: Finding, seen: Observations) -> Finding:
    """A container on its engine's own bridge looks like a firewall, or like a clash of addresses."""
    if finding.id in ("firewall", "network") and all(_behind_a_bridge(seen.nodes[host]) for host in finding.hosts):
        evidence = "It is a container on its engine's bridge, whose addresses are private to its host."
        return error("container-bridge", finding.hosts, evidence, "Start the container with --network=host.")
    return finding


def _tree_spawn(seen: Observations, plan: Plan) -> Iterator[Finding]:
    """On a cluster that someone else built, workers are asked to log in only where Open MPI would have them do so."""
    workers = [] if plan.proof.managed else list(plan.nodes)[1:]
    keyless = [
        name for name in workers if name in seen.of(PROBE) and any(one.error for one in seen.of(PROBE)[name].logins)
    ]
    if keyless and not any(result.allreduce.complete for result in sweeps(seen)):
        evidence = "They cannot log in to other workers, which Open MPI has them do on a cluster of this size."
        fix = "Give them keys for each other, or give mpirun `--mca plm_rsh_no_tree_spawn 1`."
        yield warning("tree-spawn", keyless, evidence, fix)


def _logins(seen: Observations, plan: Plan, accused: set[str]) -> Iterator[Finding]:
    # On a cluster that someone else built, a worker need not have keys.
    sources = [name for name in (plan.nodes if plan.proof.managed else seen.members[:1]) if name in seen.of(PROBE)]
    logins = {(name, one.peer): one for name in sources for one in seen.of(PROBE)[name].logins}
    yield from login_faults(plan.proof.user, {e: one for e, one in logins.items() if not accused & set(e)}, seen, plan)


def _unresponsive(seen: Observations, accused: set[str]) -> Iterator[Finding]:
    silent = {one.peer for probe in seen.of(PROBE).values() for one in probe.blocked if one.reason == SILENT}
    for host in sorted(silent - accused):
        load = seen.of(PROBE)[host].load if host in seen.of(PROBE) else "unknown"
        evidence = f"When its peers probe it, {SILENT}. Its load is {load}."
        yield error("slow-node", [host], evidence, "Look with `top` at what keeps it busy, and test again.")


def mesh_findings(seen: Observations, plan: Plan, causes: Sequence[Finding]) -> list[Finding]:
    """One cause gives one finding: a host without an sshd is not also accused of a firewall and a lost key."""
    findings = [*_blocked(seen, plan, hosts_of(causes)), *_black_holes(seen, plan)]
    findings += _logins(seen, plan, _dropped_out(seen) | hosts_of([*causes, *findings]))
    findings += _unresponsive(seen, _dropped_out(seen) | hosts_of([*causes, *findings]))
    findings += _tree_spawn(seen, plan)
    if is_sampled(seen):
        evidence = f"Each node probed {SAMPLED_PEERS} others and not all, so a fault between just two may be missed."
        fix = f"Use --limit on up to {EVERY_PAIR_UP_TO} to probe every pair."
        findings.append(Finding("sampled", "info", [], evidence, fix))
    return findings
