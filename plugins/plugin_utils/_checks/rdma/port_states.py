"""Ports that are down or missing, against the peers' and against ringup_expect."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator

from ....module_utils._checks.rdma.model import ETHERNET, Port
from ..._diagnosis.findings import Finding, error, hosts_of, listing, warning
from ..._fabric.rails import Fabric, Rail, label, wants_rdma
from ..observations import Observations
from .dead_rails import dead_rail_findings, nothing_to_test
from .port_facts import DOWN, active_ports, gpus_of, has_enough, without_driver
from .results import fabric_of


def _port_down(host: str, port: Port, peers_up: int) -> Finding:
    others = f"while {peers_up} other nodes have theirs" if peers_up > 1 else "while another node has its own"
    evidence = f"The RDMA port {label(port)} is {port.state} ({port.physical_state}), {others} up."
    if port.awaits_manager:
        evidence = f"The RDMA port {label(port)} has a link, but no subnet manager has made it active, {others} up."
        fix = "Check that its cable leads to the right fabric, and the subnet manager's log."
    elif port.link_layer == ETHERNET and not port.interface_is_on:
        fix = f"Its interface is switched off: `ip link set {shlex.quote(port.interface)} up`."
    else:
        fix = f"Reseat or replace its cable, and check the switch's port. `rdma link show {shlex.quote(port.device)}`"
        fix += " shows its state."
    return error(DOWN, [host], evidence, fix)


def _down(seen: Observations, rail: Rail) -> Iterator[Finding]:
    """A node with GPUs is compared with such nodes only, since a login node may have fewer cables."""
    gpus = gpus_of(seen)
    up, down = Counter(bool(gpus[host]) for host in rail.active), Counter[bool]()
    down.update(bool(gpus[host]) for host in rail.ports if host not in rail.active)
    unexplained = 0
    for host, port in rail.ports.items():
        kind = bool(gpus[host])
        if port.active:
            continue
        if port.awaits_manager or port.was_in_use:
            yield _port_down(host, port, len(rail.active))
        elif (up[kind] or kind) and not has_enough(seen, host):
            if up[kind] >= down[kind]:
                yield _port_down(host, port, len(rail.active))
            else:
                unexplained += 1
    if unexplained:
        evidence = (
            f"The rail {rail.name} is up only on {listing(list(rail.active), 4)}, and down on {unexplained} nodes."
        )
        yield warning(DOWN, [], evidence, "Cable it on all of them, or leave it out of NCCL_IB_HCA.")


def _absent(seen: Observations, fabric: Fabric) -> Iterator[Finding]:
    """A node is built like a rail's nodes if it has their number of GPUs, or of cores."""
    gpus = gpus_of(seen)

    def builds(host: str) -> list[tuple[object, ...]]:
        return [(bool(gpus[host]), seen.nodes[host].survey.cores), *([(gpus[host],)] if gpus[host] else [])]

    hosts = [host for host, node in seen.nodes.items() if wants_rdma(node)]
    everyone = Counter(build for host in hosts for build in builds(host))
    lacking: dict[str, list[str]] = {}
    for rail in fabric.rails:
        having = Counter(build for host in rail.active for build in builds(host))
        trains_on_it = any(gpus[host] for host in rail.active)
        for host in (host for host in hosts if host not in rail.ports and not has_enough(seen, host)):
            # Where it is one against one, only a node that has some adapter is likely to have lost one.
            tie = 0 if seen.nodes[host].survey.rdma.has_adapter else 1
            is_odd = any(2 * having[build] >= everyone[build] + tie for build in builds(host))
            if is_odd or (gpus[host] and trains_on_it and not active_ports(seen)[host]):
                lacking.setdefault(host, []).append(rail.name)
    for host, names in lacking.items():
        evidence = f"It has no RDMA port on the rail{'s' if names[1:] else ''} {listing(names)}, which its peers have."
        if adapters := without_driver(seen, host):
            evidence += f" Its adapter at {listing(adapters, 4)} shows no RDMA device."
            yield error(DOWN, [host], evidence, "Run `modprobe mlx5_ib` there, and read `dmesg | grep mlx5`.")
        else:
            fix = "Look for the adapter in `lspci` and `dmesg`. If it has fewer by design, say so in its ringup_expect."
            yield warning(DOWN, [host], evidence, fix)


def _fewer_than_expected(seen: Observations, told: set[str]) -> Iterator[Finding]:
    for host, node in seen.nodes.items():
        expect, active = node.settings.expect, active_ports(seen)[host]
        expected = expect.get("rdma_ports", 1 if "rdma_gbits" in expect else 0)
        if active < expected and host not in told:
            evidence = f"It has {active} active RDMA ports on the rails, and ringup_expect asks for {expected:g}."
            yield error(DOWN, [host], evidence, "`rdma link` there shows its ports. Mend them, or the variable.")


def state_findings(seen: Observations) -> list[Finding]:
    fabric = fabric_of(seen)
    found = [one for rail in fabric.rails for one in _down(seen, rail)]
    found += _absent(seen, fabric)
    found += dead_rail_findings(seen, fabric)
    if not found:
        found += nothing_to_test(seen, fabric)
    faults = [one for one in found if one.severity == "error"]
    # Without a subnet manager every node has too few, and none is at fault.
    if all(one.hosts for one in faults):
        found += _fewer_than_expected(seen, hosts_of(faults))
    return found
