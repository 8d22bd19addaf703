"""Whose ports are read, who takes part in the transfers, and what counts as slow or lossy on each rail."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from ....module_utils._checks.rdma import conduct, perftest, start
from ....module_utils._checks.rdma.conduct import RailOrder
from ....module_utils._checks.rdma.model import ETHERNET, Kind, Port
from ....module_utils._checks.rdma.steps import AGENT, MeasureRequest, PortsRequest
from ....module_utils._checks.rdma.transfers import Endpoint
from ..._fabric.rails import Rail, nccl_setting, wants_rdma
from ..._plan.mode import Mode
from ..._plan.model import Node
from ..busy import left_alone
from ..check import Context
from ..observations import StepRequest
from .results import fabric_of, measurable

# Sound adapters reach nine tenths of their rate, and differ by little. One on half of its PCIe lanes must stand out.
_OF_PEERS, _OF_RATE = 0.8, 0.7
# Soft-RoCE's speed follows the processor's load. Only a transfer of nothing is below its floor.
_SOFTWARE_OF_PEERS, _SOFTWARE_FLOOR = 0.2, 1e-9
# For each megabyte, which is some 250 packets.
_LOSSES, _SOFTWARE_LOSSES = 0.001, 1.0


def ports_requests(context: Context) -> Iterator[StepRequest[PortsRequest]]:
    for name in context.hosts:
        node = context.seen.nodes[name]
        if node.survey.rdma.has_adapter and wants_rdma(node):
            yield StepRequest(name, PortsRequest(), 60)


def _seconds(rails: int) -> int:
    """At most, for the short transfers and the search of every rail, whose last round may start at its deadline."""
    return (rails + 1) * (conduct.RAIL_SECONDS + 12 * conduct.TRANSFER_SECONDS)


def agent_requests(context: Context) -> Iterator[StepRequest[start.AgentRequest]]:
    seen, rails = context.seen, fabric_of(context.seen).rails
    free, unprivileged = set(context.hosts) - left_alone(seen), set(seen.unprivileged)
    on_rails = [measurable(rail).keys() & free for rail in rails]
    wanted = {host for hosts in on_rails if len(hosts) > 1 for host in hosts}
    # An agent waits for the rest of this phase, and for the narrowing down of the launches.
    lifetime = context.visits_last(3 * context.batches) + context.stretched(_seconds(len(rails)))
    for name in (name for name in context.hosts if name in wanted):
        node, is_job_user = context.plan.nodes[name], name not in unprivileged
        request = start.AgentRequest(
            address=node.address,
            run_id=context.run_id,
            lifetime=lifetime,
            user=context.plan.proof.user if is_job_user else None,
            login=node.hostname if is_job_user and context.plan.proof.managed else "",
            seconds=context.stretched(start.SECONDS),
        )
        yield StepRequest(name, request, 3 * start.SECONDS)


def _gid_index(node: Node, port: Port) -> str:
    """A port may have addresses in several networks, of which the site has told NCCL one."""
    if (index := nccl_setting(node, "NCCL_IB_GID_INDEX")) in port.gids:
        return index
    with contextlib.suppress(ValueError, StopIteration):
        wanted = ip_network(nccl_setting(node, "NCCL_IB_ADDR_RANGE"), strict=False)
        return next(index for index, address in port.gids.items() if ip_address(address) in wanted)
    return next(iter(port.gids))


def _endpoint(context: Context, host: str, rail: Rail) -> Endpoint:
    node, port = context.seen.nodes[host], rail.ports[host]
    options = ["-x", _gid_index(node, port)] if port.link_layer == ETHERNET else []
    # The switches may keep only the jobs' own class of traffic free of loss.
    for setting, option in (("NCCL_IB_TC", "--tclass"), ("NCCL_IB_SL", "--sl")):
        if (value := nccl_setting(node, setting)).isdecimal():
            options.append(f"{option}={value}")
    is_rated = port.kind is Kind.HARDWARE and port.gbits and rail.typical.gbits
    share = port.data_gbits / rail.typical.data_gbits if is_rated else 1.0
    return Endpoint(port.device, port.number, context.plan.nodes[host].address, options, share)


def _order(index: int, rail: Rail, endpoints: dict[str, Endpoint]) -> RailOrder:
    if any(port.kind is Kind.SOFTWARE for port in rail.active.values()):
        limits = (_SOFTWARE_OF_PEERS, _SOFTWARE_FLOOR, _SOFTWARE_LOSSES)
        return RailOrder(index, endpoints, perftest.FOR_SOFTWARE, *limits, most_dropouts=1)
    floor = max(_OF_RATE * rail.typical.data_gbits / 8, _SOFTWARE_FLOOR)
    return RailOrder(index, endpoints, perftest.FOR_HARDWARE, _OF_PEERS, floor, _LOSSES)


def measure_requests(context: Context) -> list[StepRequest[MeasureRequest]]:
    """The first node with an agent conducts them all. It also ends the agents that have nothing to do."""
    seen, started = context.seen, context.seen.of(AGENT)
    agents = {name: started[name] for name in context.connected if name in started and started[name].port}
    free, orders = agents.keys() - left_alone(seen), []
    for index, rail in enumerate(fabric_of(seen).rails):
        endpoints = {host: _endpoint(context, host, rail) for host in measurable(rail) if host in free}
        if len(endpoints) > 1:
            orders.append(_order(index, rail, endpoints))
    thorough = seen.doctor or seen.mode is Mode.BENCHMARK
    request = MeasureRequest(context.run_id, agents, orders, thorough, seen.settings.deadline_factor)
    return [StepRequest(name, request, _seconds(len(orders))) for name in list(agents)[:1]]
