"""Ports that work on no node. That is no node's fault, and it may be no fault at all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._checks.rdma.model import ETHERNET, INFINIBAND, Port
from ..._diagnosis.findings import Finding, error, listing, warning
from ..._fabric.rails import Fabric, Rail, is_named, most, wants_rdma
from ..observations import Observations
from .port_facts import DOWN, active_ports, gpus_of, without_driver

_OR_NONE = "If RDMA is not meant to work, set ringup_expect to {rdma_ports: 0}."


def _may_be_for_training(fabric: Fabric, slots: Sequence[Rail]) -> bool:
    """Whether ports that do not work are of a rail's model, or would carry as much as all the rails."""
    models = {(rail.typical.link_layer, rail.typical.board) for rail in fabric.rails}
    carried = sum(rail.typical.gbits for rail in fabric.rails)
    ports = [rail.typical for rail in slots]
    return any((one.link_layer, one.board) in models for one in ports) or sum(one.gbits for one in ports) >= carried


def _no_manager(fabric: Fabric) -> Iterator[Finding]:
    waiting = [
        Rail(ports)
        for rail in fabric.idle
        if (ports := {host: port for host, port in rail.ports.items() if port.awaits_manager})
    ]
    if waiting and _may_be_for_training(fabric, waiting):
        names = listing([rail.name for rail in waiting])
        evidence = f"The InfiniBand ports {names} have a link, but no subnet manager makes them active on any node."
        fix = "Start one, on a switch or with opensm on one node, and find it with `sminfo`."
        yield error(DOWN, [], evidence, f"{fix} {_OR_NONE}")


def _no_addresses(fabric: Fabric) -> Iterator[Finding]:
    """One such port alone is a cloud's accelerated Ethernet."""
    slots = [rail for rail in fabric.unaddressed if len(rail.active) > 1]
    if slots and (fabric.rails or slots[1:]) and _may_be_for_training(fabric, slots):
        evidence = f"The RoCE ports {listing([rail.name for rail in slots])} are up, but have no address on any node."
        yield warning("roce-gid", [], evidence, "Give them addresses, or leave them out of NCCL_IB_HCA.")


def _has_lost_its_link(port: Port) -> bool:
    """RoCE tells Disabled for a lost link too, so there the interface shows whether it was switched off."""
    is_on = port.interface_is_on if port.link_layer == ETHERNET else port.physical_state != "Disabled"
    return is_on and port.was_in_use


def _idle(seen: Observations, fabric: Fabric, rail: Rail) -> Iterator[Finding]:
    ports, typical = rail.ports.values(), rail.typical
    if len(ports) < 2 or any(port.awaits_manager for port in ports):
        return
    # A port that is down tells no rate, so InfiniBand is taken to outdo any Ethernet.
    is_like_a_rail = any(
        one.typical.board == typical.board or one.typical.link_layer != INFINIBAND == typical.link_layer
        for one in fabric.rails
    )
    if is_like_a_rail:
        is_lost = most(map(_has_lost_its_link, ports))
    else:
        is_lost = not fabric.rails and most(port.was_in_use for port in ports)
    fix = "Check its switch, and that its interface is up. If it is not needed, leave it out of NCCL_IB_HCA."
    if is_named(rail, seen.nodes):
        yield warning(DOWN, [], f"NCCL_IB_HCA names the port {rail.name}, which is down on all nodes.", fix)
    elif is_lost:
        yield warning(DOWN, [], f"The RDMA port {rail.name} has been in use, and is now down on all nodes.", fix)


def _single(seen: Observations, fabric: Fabric) -> Iterator[Finding]:
    having = [host for host, node in seen.nodes.items() if node.survey.rdma.has_adapter and wants_rdma(node)]
    if len(having) > 1 and all(len(rail.active) == 1 for rail in fabric.rails):
        evidence = f"Of the nodes with an RDMA adapter, only {listing(list(active_ports(seen)))} has a rail that is up."
        yield warning("not-proven", [], evidence, f"`rdma link` shows a node's ports. {_OR_NONE}")


def _no_fabric(seen: Observations, fabric: Fabric) -> Iterator[Finding]:
    hosts = [host for host, node in seen.nodes.items() if wants_rdma(node) and without_driver(seen, host)]
    if len(hosts) > 1:
        evidence = "Their network adapters show no RDMA device, so jobs use TCP."
        is_for_nccl = any(gpus_of(seen)[host] for host in hosts)
        fix = f"Run `modprobe mlx5_ib` there. {_OR_NONE}"
        yield Finding(DOWN, "warning" if is_for_nccl else "info", hosts, evidence, fix)
    elif shared := [rail.name for rail in fabric.others if len(rail.active) > 1]:
        evidence = f"No RDMA port was tested: {listing(shared, 4)} has no address for RoCE, or NCCL is kept off it."
        yield Finding("not-proven", "info", [], evidence, "To train over it, give it addresses and let NCCL use it.")
    elif any(len(rail.ports) > 1 for rail in fabric.idle):
        fix = "If they should be cabled, set rdma_ports in ringup_expect, and this fails."
        yield Finding(DOWN, "info", [], "The nodes have RDMA ports, but no rail is up, so jobs use TCP.", fix)


def dead_rail_findings(seen: Observations, fabric: Fabric) -> list[Finding]:
    idle = [one for rail in fabric.idle for one in _idle(seen, fabric, rail)]
    return [*idle, *_no_manager(fabric), *_no_addresses(fabric)]


def nothing_to_test(seen: Observations, fabric: Fabric) -> Iterator[Finding]:
    """For nodes with adapters between which no rail runs, where no other finding says why."""
    return _single(seen, fabric) if fabric.rails else _no_fabric(seen, fabric)
