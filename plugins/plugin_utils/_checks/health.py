"""The passive checks of each node's hardware, and what only a comparison of the nodes shows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...module_utils._checks.gpu_state.steps import GPU_STATE
from ...module_utils._checks.health.model import Event, Gpus, Reading
from ...module_utils._checks.health.steps import HEALTH, HEALTH_AFTER, HealthRequest
from .._components.gpu.hardware import gpu_devices
from .._diagnosis.findings import Finding
from .._diagnosis.health import counts
from .._diagnosis.health.clocks import clock_findings
from .._diagnosis.health.faults import GpuFault, findings_of
from .._diagnosis.health.node import driver_findings, gpu_faults, node_findings, unreadable
from .._plan.mode import Mode
from .._plan.model import Node, Plan
from .._plan.roster import newest
from .check import Check, Context, Part, Phase
from .observations import Observations, StepRequest, derived

# For nvidia-smi twice, on the largest machines.
_SECONDS = 240


@derived
def readings(seen: Observations) -> dict[str, Reading]:
    """The latest of each host."""
    return {**seen.of(HEALTH), **seen.of(HEALTH_AFTER)}


def _fresh(seen: Observations, host: str) -> list[Event]:
    """Those that have come since the first look."""
    before = {event.key: event.count for event in seen.of(HEALTH).get(host, readings(seen)[host]).events}
    return [event for event in readings(seen)[host].events if event.count > before.get(event.key, 0)]


@derived
def faults_by_host(seen: Observations) -> dict[str, list[GpuFault]]:
    """A fault of the first look stands even if the second lacks it: counters restart when a GPU is left idle."""
    found = {}
    for host, latest in readings(seen).items():
        site, first = seen.nodes[host].settings.xid_actions, seen.of(HEALTH).get(host, latest)
        shown = {card.bus for card in latest.gpus.cards}
        vanished = [card.bus for card in first.gpus.cards if shown and card.bus not in {*shown, *latest.gpus.lost}]
        latest = replace(latest, gpus=replace(latest.gpus, lost=latest.gpus.lost + vanished))
        faults = gpu_faults(latest, site, _fresh(seen, host))
        told = {(one.bus, one.id) for one in faults if one.severity != "info"}
        earlier = gpu_faults(first, site) if host in seen.of(HEALTH_AFTER) else []
        found[host] = faults + [one for one in earlier if one.severity != "info" and (one.bus, one.id) not in told]
    return found


@derived
def sick(seen: Observations) -> set[str]:
    """The hosts on whose GPUs nothing should be started."""
    faulty = {host for host, faults in faults_by_host(seen).items() if any(one.severity == "error" for one in faults)}
    return faulty | {host for host, reading in readings(seen).items() if reading.gpus.hangs}


def _buses(node: Node, gpus: Gpus) -> list[str]:
    """A driver that shows no GPU at all, or that waits for a reboot, has a finding of its own."""
    return [card.bus for card in gpus.cards] or [device.slot for device in gpu_devices(node.survey.pci)]


def _count_findings(seen: Observations) -> Iterator[Finding]:
    buses = {host: _buses(seen.nodes[host], reading.gpus) for host, reading in readings(seen).items()}
    roster = newest(filter(None, (node.survey.roster for node in seen.nodes.values())), seen.members)
    builds, recorded = {}, {one.name: len(one.gpus) for one in roster.members} if roster else {}
    for host, reading in readings(seen).items():
        node, gpus = seen.nodes[host], reading.gpus
        if any(one.id == "gpu-off-bus" and one.severity == "error" for one in faults_by_host(seen)[host]):
            continue
        if "gpus" not in node.settings.expect:
            # site takes the node as it now is.
            had = recorded.get(host, 0) if node.settings.use_gpus and not seen.mode.applies else 0
            if max(len(buses[host]), len(gpus.on_bus)) < had:
                layouts = {tuple(own) for own in buses.values() if len(own) == had}
                yield counts.fewer_than_before(host, len(buses[host]), had, counts.lacking(buses[host], layouts))
            elif gpus.cards and len(gpus.cards) >= len(gpus.on_bus):
                builds[host] = ((gpus.cards[0].name, node.survey.cores), buses[host])
        elif len(buses[host]) < (due := int(node.settings.expect["gpus"])):
            layouts = {tuple(own) for own in buses.values() if len(own) == due}
            lacking = counts.lacking(buses[host], layouts)
            yield counts.fewer_than_expected(host, len(buses[host]), due, lacking)
    yield from counts.fewer_than_peers(builds)


def _findings(seen: Observations, plan: Plan, _: Sequence[Finding]) -> Iterator[Finding]:
    for host, reading in readings(seen).items():
        gpus, state, first = reading.gpus, seen.of(GPU_STATE).get(host), seen.of(HEALTH).get(host, reading)
        yield from findings_of(host, gpus, faults_by_host(seen)[host])
        yield from node_findings(host, reading, seen.nodes[host].settings.xid_actions)
        if first is not reading and not gpus.hangs:
            yield from driver_findings(host, first.gpus)
        # A driver that does not work at all is told by the check of the GPUs' state.
        if gpus.error and not (gpus.hangs or gpus.lost) and state and state.gpus:
            yield unreadable(host, gpus)
    yield from _count_findings(seen)
    yield from clock_findings({host: one for host, one in seen.clocks.items() if host in readings(seen)})


def _request(context: Context, host: str) -> StepRequest[HealthRequest]:
    given = context.seen.nodes[host].settings
    return StepRequest(host, HealthRequest(given.use_gpus, given.deadline_factor), _SECONDS)


def _requests(context: Context) -> list[StepRequest[HealthRequest]]:
    return [_request(context, host) for host in context.hosts]


def _after_requests(context: Context) -> list[StepRequest[HealthRequest]]:
    seen = context.seen
    hung = {host for host, reading in seen.of(HEALTH).items() if reading.gpus.hangs}
    return [_request(context, host) for host in context.hosts if seen.mode is Mode.ACCEPT and host not in hung]


CHECK = Check(
    [Part(HEALTH, Phase.PREPARE, _requests, "host"), Part(HEALTH_AFTER, Phase.RECHECK, _after_requests, "host")],
    _findings,
)
