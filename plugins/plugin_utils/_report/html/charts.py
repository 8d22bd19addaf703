"""The geometry of the line charts, in SVG's coordinates."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..terminal import size

# x, y, and the point's tooltip.
Point = tuple[float, float, str]
Ticks = Mapping[float, str]


@dataclass(frozen=True)
class Line:
    label: str
    points: list[Point]
    ideal: bool = False


@dataclass(frozen=True)
class Chart:
    lines: list[Line]
    x_ticks: Ticks
    y_ticks: Ticks

    width, height = 1040, 340
    left, right, top, bottom = 76, 1006, 14, 290


def figure(value: float, most_decimals: int = 9) -> str:
    """Three significant digits or the whole number, never an exponent."""
    if not value or not math.isfinite(value):
        return f"{value:g}"
    decimals = max(0, 2 - math.floor(math.log10(abs(value))))
    return f"{value:,.{min(decimals, most_decimals)}f}"


def _ticks_from_zero(highest: float, finest: float = 0) -> Ticks:
    rough = max(highest / 6, finest)
    step = next(step for factor in (1, 2, 5, 10) if (step := factor * 10 ** math.floor(math.log10(rough))) >= rough)
    return {index * step: f"{index * step:,.10g}" for index in range(math.ceil(highest / step) + 1)}


def _scale(ticks: Ticks, start: float, end: float) -> Callable[[float], float]:
    low, span = min(ticks), max(ticks) - min(ticks)
    return lambda value: round(start + (end - start) * ((value - low) / span if span else 0.5), 1)


def _chart(lines: Sequence[Line], x_ticks: Ticks) -> Chart:
    y_ticks = _ticks_from_zero(max(y for line in lines for _, y, _ in line.points))
    across, up = _scale(x_ticks, Chart.left, Chart.right), _scale(y_ticks, Chart.bottom, Chart.top)
    return Chart(
        [Line(one.label, [(across(x), up(y), tip) for x, y, tip in sorted(one.points)], one.ideal) for one in lines],
        {across(x): label for x, label in x_ticks.items()},
        {up(y): label for y, label in y_ticks.items()},
    )


def bandwidth(entries: Sequence[Mapping[str, Any]]) -> Chart | None:
    lines = []
    for entry in entries:
        points = [
            (math.log2(row["bytes"]), row["busbw"], f"{size(row['bytes'])}: {figure(row['busbw'])} GB/s")
            for row in entry["rows"]
            if row["bytes"] > 0 and math.isfinite(row["busbw"])
        ]
        if any(y > 0 for _, y, _ in points):
            lines.append(Line(f"{entry['backend']}, {entry['ranks']} ranks", points))
    if not lines:
        return None
    powers = [x for line in lines for x, _, _ in line.points]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    step = math.ceil((high - low) / 12) or 1
    return _chart(lines, {power: size(2**power) for power in range(low, high + step, step)})


def scaling(results: Sequence[Mapping[str, Any]]) -> Chart | None:
    usable = [one for one in results if 0 < one["images_per_second"] < math.inf]
    speeds = [(one["ranks"], one["images_per_second"]) for one in usable if one["horovod"]]
    if not speeds:
        return None
    base = min(usable, key=lambda one: (one["horovod"], one["ranks"]))
    each, most = base["images_per_second"] / base["ranks"], max(speeds)[0]
    basis = "the smallest run" if base["horovod"] else "one process without Horovod"
    lines = [
        Line("Measured", [(ranks, speed, f"{figure(speed)} images/s with {ranks}") for ranks, speed in speeds]),
        Line(f"Ideal, from {basis}", [(0, 0, ""), (most, most * each, "")], ideal=True),
    ]
    return _chart(lines, _ticks_from_zero(most, finest=1))
