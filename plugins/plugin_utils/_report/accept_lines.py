"""What `accept` found, as lines for the terminal."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._diagnosis.findings import listing

Rows = Sequence[Mapping[str, Any]]
_MOST_ROWS = 16
_COLUMNS = {"tflops": "TFLOP/s", "wrong": "wrong", "celsius": "C", "host_gbs": "host GB/s", "peer_gbs": "peer GB/s"}


def stage_lines(stages: Rows) -> Iterator[str]:
    for stage in stages:
        parts = [f"on {stage['nodes']} node{'s' if stage['nodes'] > 1 else ''}"] if stage["nodes"] else []
        parts += [f"not on {listing(skip['hosts'], 3)}: {skip['reason']}" for skip in stage["skipped"][:3]]
        yield f"{stage['name']:<25} {stage['status']:<8} {'; '.join(parts) or stage['note']}"


def gpu_lines(rows: Rows) -> Iterator[str]:
    """Of many GPUs, only those with a finding."""
    shown = rows if len(rows) <= _MOST_ROWS else [row for row in rows if row["findings"]][:_MOST_ROWS]
    width = max((len(row["host"]) for row in shown), default=0)
    if shown:
        yield f"{'':<{width}} {'GPU':>3} {'bus':<12}" + "".join(f" {title:>10}" for title in _COLUMNS.values())
    for row in shown:
        marks = {key: "*" if key in row["outliers"] else "" for key in _COLUMNS}
        cells = "".join(f" {'-' if row[key] is None else f'{marks[key]}{row[key]:.3g}':>10}" for key in _COLUMNS)
        result = ", ".join(row["findings"]) or row["status"]
        yield f"{row['host']:<{width}} {row['index']:>3} {row['bus']:<12}{cells}  {result}"
    if len(shown) < len(rows):
        yield f"The report has the rows of all {len(rows)} GPUs."


def medians(trials: Rows) -> dict[str, dict[str, float]]:
    """By stage and operation. Of the whole, its first trial: the later ones were on its parts."""
    found: dict[str, dict[str, list[float]]] = {}
    most = max((len(trial["hosts"]) for trial in trials), default=0)
    for trial in trials:
        if trial["ranks"] > 1 and (len(trial["hosts"]) <= 2 or len(trial["hosts"]) == most):
            for operation, rate in trial["operations"].items():
                found.setdefault(trial["stage"], {}).setdefault(operation, []).append(rate["busbw"])
    return {stage: {name: statistics.median(rates) for name, rates in own.items()} for stage, own in found.items()}


def collective_lines(trials: Rows) -> Iterator[str]:
    for stage, own in medians(trials).items():
        yield f"{stage}, in GB/s: {', '.join(f'{operation} {busbw:.3g}' for operation, busbw in own.items())}"


def repeat_lines(history: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    repeats = {host: own for host, own in history.items() if len(own["incidents"]) > 1}
    for host, own in list(repeats.items())[:_MOST_ROWS]:
        ids = dict.fromkeys(kind for incident in own["incidents"] for kind in incident["ids"])
        yield f"{host} has had faults in {len(own['incidents'])} of {own['runs']} runs: {', '.join(ids)}"
