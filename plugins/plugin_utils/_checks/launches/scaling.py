"""From the ranks' timings to throughput, efficiency, and the rank that holds the others back."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....module_utils._launch.training import RankTiming, TrainingResult
from ..._diagnosis.findings import Finding, error
from ..._diagnosis.messages import telling_line

# A rank is named when its own work takes this many times the others' median, and they wait for it.
_SLOWER = 1.5


@dataclass(frozen=True)
class Point:
    ranks: int
    horovod: bool
    model: str
    images_per_second: float
    # Against as many single processes without Horovod.
    efficiency: float | None
    per_rank: list[RankTiming]


def rank_counts(total: int) -> list[int]:
    return [*(2**power for power in range(total.bit_length()) if 2**power < total), total]


def _throughput(timings: Sequence[RankTiming]) -> float:
    return sum(one.batch for one in timings) / max(one.input_s + one.compute_s + one.sync_s for one in timings)


def curve(results: Sequence[TrainingResult]) -> list[Point]:
    good = sorted((one for one in results if not one.problem), key=lambda one: (one.horovod, len(one.timings)))
    alone = next((_throughput(one.timings) for one in good if not one.horovod), None)
    points = []
    for one in good:
        ranks, speed = len(one.timings), _throughput(one.timings)
        efficiency = round(speed / (ranks * alone), 3) if alone else None
        points.append(Point(ranks, one.horovod, one.model, round(speed, 1), efficiency, one.timings))
    return points


def straggler(timings: Sequence[RankTiming]) -> Finding | None:
    if len(timings) < 2:
        return None
    *others, slowest = sorted(timings, key=lambda one: one.input_s + one.compute_s)
    own, usual = slowest.input_s + slowest.compute_s, statistics.median(one.input_s + one.compute_s for one in others)
    if own < _SLOWER * usual or statistics.median(one.sync_s for one in others) < (own - usual) / 2:
        return None
    starved = slowest.input_s - statistics.median(one.input_s for one in others) > (own - usual) / 2
    evidence = (
        f"Rank {slowest.rank} holds the others back: its own part of a step takes {own * 1e3:.0f} ms, "
        f"{slowest.input_s * 1e3:.0f} of them waiting for input, against {usual * 1e3:.0f} ms on the others."
    )
    fix = (
        "Look at its CPU load and its link to the GPU." if starved else "Look for throttling and for other jobs there."
    )
    return Finding("slow-node", "warning", [slowest.host], evidence, fix)


def training_findings(results: Sequence[TrainingResult]) -> Iterator[Finding]:
    for result in results:
        if result.problem:
            last = (result.output.splitlines() or [""])[-1]
            kind, fix, line = telling_line(result.output) or ("smoke-failed", "Run an example to see more.", last)
            yield error(kind, result.hosts, f"{result.problem}. It said: {line[:400]}", fix)
    largest = max((one.timings for one in results if not one.problem), key=len, default=[])
    if finding := straggler(largest):
        yield finding
