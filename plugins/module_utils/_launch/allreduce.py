"""The result of one all-reduce sweep, in the form that report.json holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    bytes: int
    time_us: float
    algbw: float
    busbw: float
    wrong: int | None


@dataclass(frozen=True)
class Allreduce:
    backend: str
    ranks: int
    hosts: list[str]
    complete: bool
    avg_busbw: float
    rows: list[Row]


def row(size: int, seconds: float, ranks: int, wrong: int | None) -> Row:
    """Bandwidths are in 10^9 bytes per second, as in nccl-tests."""
    algbw = size / seconds / 1e9
    return Row(size, round(seconds * 1e6, 2), _figure(algbw), _figure(algbw * 2 * (ranks - 1) / ranks), wrong)


def average_busbw(rows: Sequence[Row]) -> float:
    return _figure(sum(one.busbw for one in rows) / len(rows)) if rows else 0.0


def _figure(value: float) -> float:
    return float(f"{value:.6g}")
