"""What `accept` adds to the report: a row for each GPU, NCCL's trials, and each node's history."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ...module_utils._checks.burn_in.model import GpuLoad, NodeLoad
from ...module_utils._checks.health.model import Card
from .._checks.burn_in.faults import common_failure, load_faults
from .._checks.burn_in.peers import figures
from .._checks.burn_in.results import gpu_loads, loads
from .._checks.collectives.results import searched
from .._checks.health import faults_by_host, readings
from .._checks.history import GpuHistory, Incident, NodeHistory, hardware_faults
from .._checks.observations import Observations
from .._diagnosis.findings import Finding, verdict_of
from .._diagnosis.health.faults import index_of


def _measured(seen: Observations, host: str, gpu: GpuLoad) -> dict[str, Any]:
    compared = {name: own.get((host, gpu.card.bus)) for name, own in figures(seen).items()}
    sampled = asdict(gpu.under_load)
    return {
        **{name: one.value if one else None for name, one in compared.items()},
        "of_peers": {name: round(one.value / one.usual, 3) for name, one in compared.items() if one and one.usual},
        "product": gpu.burns[0].product if gpu.burns else "",
        "products": sum(one.products for one in gpu.burns),
        "wrong": sum(one.wrong for one in gpu.burns) if gpu.burns else None,
        "memory_gib": round(gpu.memory.bytes / 2**30, 3) if gpu.memory else None,
        **{name: sampled[name] for name in ("sm_mhz", "celsius", "watts", "pcie_generation")},
        "ecc_errors": sampled["corrected"] + sampled["uncorrected"] if sampled["samples"] else None,
        "pcie_replays": sampled["pcie_replays"] if sampled["samples"] else None,
    }


def _row(seen: Observations, host: str, card: Card) -> dict[str, Any]:
    place = (host, card.bus)
    gpu, under_load = gpu_loads(seen).get(place, GpuLoad(card)), load_faults(seen).get(place, [])
    passive = (one for one in faults_by_host(seen)[host] if one.bus == card.bus)
    faults = [one for one in (*passive, *(one.fault for one in under_load)) if one.severity != "info"]
    status = verdict_of(Finding(one.id, one.severity, [], "", "") for one in faults)
    is_whole = len(gpu.burns) > 1 and gpu.memory and len(gpu.copies) > 1 and not common_failure(seen)
    return {
        **{"host": host, "index": card.index, "bus": card.bus, "name": card.name},
        **{"uuid": card.uuid, "serial": card.serial},
        "status": status if faults or is_whole else "skipped",
        "findings": list(dict.fromkeys(one.id for one in faults)),
        "outliers": sorted({one.figure for one in under_load if one.figure and one.fault.severity != "info"}),
        "faulty_before": seen.history.gpus.get(card.uuid, GpuHistory()).faulty_runs,
        **_measured(seen, host, gpu),
    }


def gpu_rows(seen: Observations) -> Iterator[dict[str, Any]]:
    """Also for a GPU that nvidia-smi no longer shows."""
    for host in (host for host in seen.members if host in readings(seen)):
        gpus = readings(seen)[host].gpus
        cards = {bus: Card(index_of(gpus, bus), bus) for bus in (*gpus.on_bus, *gpus.lost)}
        cards.update({gpu.card.bus: gpu.card for gpu in loads(seen).get(host, NodeLoad()).gpus})
        cards.update({card.bus: card for card in gpus.cards})
        yield from (_row(seen, host, cards[bus]) for bus in sorted(cards))


def collectives(seen: Observations) -> list[dict[str, Any]]:
    search = searched(seen)[0]
    return [
        {
            "stage": stage,
            "hosts": trial.hosts,
            "ranks": trial.ranks,
            "status": "failed" if trial.failure else "slow" if search.is_bad(trial) else "pass",
            "operations": {operation: asdict(rate) for operation, rate in trial.rates.items()},
        }
        for stage, trials in search.trials.items()
        for trial in trials
    ]


def histories(seen: Observations, findings: Sequence[Finding], time: str) -> dict[str, dict[str, Any]]:
    """With this run."""
    now, found = hardware_faults(map(asdict, findings)), {}
    for host in seen.members:
        past = seen.history.nodes.get(host, NodeHistory())
        incidents = [*([Incident(time, now[host])] if host in now else []), *past.incidents]
        found[host] = asdict(NodeHistory(past.runs + 1, incidents))
    return found
