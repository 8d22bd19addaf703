"""What the earlier reports in a folder hold against each node and each GPU."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

_MOST_REPORTS = 200
_OF_HARDWARE = (
    *("gpu-off-bus", "gpu-ecc", "gpu-xid", "gpu-needs-reset", "gpu-missing", "gpu-throttled", "gpu-pcie", "slow-gpu"),
    *("gsp-timeout", "driver-hangs", "nvlink-error", "wrong-result", "burn-in-failed", "dcgm-failed", "slow-node"),
    *("rdma-port-down", "rdma-errors", "slow-rail", "disk-read-only"),
)


@dataclass(frozen=True)
class Incident:
    # That of the report.
    time: str
    ids: list[str]


@dataclass
class NodeHistory:
    runs: int = 0
    # The newest first.
    incidents: list[Incident] = field(default_factory=list)


@dataclass
class GpuHistory:
    # The runs of `accept` that had a finding against it, on whichever node it was.
    faulty_runs: int = 0
    # Its rate in the newest run that had none, by the product.
    tflops: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class History:
    nodes: dict[str, NodeHistory] = field(default_factory=dict)
    # By UUID.
    gpus: dict[str, GpuHistory] = field(default_factory=dict)


def hardware_faults(findings: Iterable[Mapping[str, Any]]) -> dict[str, list[str]]:
    """The ids, by host."""
    found: dict[str, dict[str, None]] = {}
    for one in findings:
        for host in one["hosts"] if one["severity"] != "info" and one["id"] in _OF_HARDWARE else ():
            found.setdefault(host, {})[one["id"]] = None
    return {host: list(ids) for host, ids in found.items()}


def _add(history: History, report: Mapping[str, Any]) -> None:
    faults = hardware_faults(report["findings"])
    for host in {*report["nodes"], *faults}:
        own = history.nodes.setdefault(host, NodeHistory())
        own.runs += 1
        if host in faults:
            own.incidents.append(Incident(str(report["time"]), faults[host]))
    for row in (row for row in report.get("gpus", []) if row["uuid"]):
        gpu = history.gpus.setdefault(row["uuid"], GpuHistory())
        gpu.faulty_runs += bool(row["findings"])
        if row["tflops"] and not row["findings"]:
            gpu.tflops.setdefault(row["product"], float(row["tflops"]))


def history_of(reports: Iterable[Mapping[str, Any]]) -> History:
    """`reports` has the newest first. One that is damaged is passed over."""
    history = History()
    for report in itertools.islice(reports, _MOST_REPORTS):
        with contextlib.suppress(KeyError, TypeError, ValueError):
            _add(history, report)
    return history
