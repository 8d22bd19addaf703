"""The GPUs' rows, their map, and NCCL's trials, as the page shows them."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..accept_lines import medians

Row = Mapping[str, Any]
COLUMNS = {
    "tflops": "TFLOP/s",
    "wrong": "Wrong",
    "memory_gib": "Tested GiB",
    "sm_mhz": "MHz",
    "celsius": "°C",
    "watts": "W",
    "pcie_width": "Lanes",
    "pcie_replays": "Replays",
    "ecc_errors": "ECC",
    "host_gbs": "Host GB/s",
    "peer_gbs": "Peer GB/s",
}
_ALL_SHOWN_UP_TO = 32
_GRAVITY = ("fail", "warn", "skipped", "pass")


@dataclass(frozen=True)
class GpuTable:
    # Those that are in sight, and those that are folded away.
    shown: list[Row]
    folded: list[Row]
    by_host: dict[str, list[Row]]
    # For each model: its number, and the least, the median and the best rate.
    models: dict[str, tuple[int, list[float]]]


def gpu_table(rows: Sequence[Row]) -> GpuTable | None:
    if not rows:
        return None
    by_host: dict[str, list[Row]] = {}
    by_model: dict[str, list[Row]] = {}
    for row in rows:
        by_host.setdefault(row["host"], []).append(row)
        by_model.setdefault(row["name"] or "unknown", []).append(row)
    models = {}
    for name, own in by_model.items():
        rates = [row["tflops"] for row in own if row["tflops"]]
        models[name] = (len(own), [min(rates), statistics.median(rates), max(rates)] if rates else [])
    if len(rows) <= _ALL_SHOWN_UP_TO:
        return GpuTable(list(rows), [], {}, models)
    ordered = sorted(rows, key=lambda row: _GRAVITY.index(row["status"]))
    shown = min(_ALL_SHOWN_UP_TO, sum(bool(row["findings"]) for row in rows))
    return GpuTable(ordered[:shown], ordered[shown:], by_host, models)


@dataclass(frozen=True)
class Trials:
    operations: list[str]
    medians: dict[str, dict[str, float]]
    bad: list[Row]
    count: int


def trials(rows: Sequence[Row]) -> Trials | None:
    operations = list(dict.fromkeys(name for row in rows for name in row["operations"]))
    return (
        Trials(operations, medians(rows), [row for row in rows if row["status"] != "pass"], len(rows)) if rows else None
    )
