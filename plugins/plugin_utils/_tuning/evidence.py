"""Whether runs of a candidate, each beside a run of the baseline, show a gain that is more than noise."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev

# Microseconds for one all-reduce, by its size in bytes. The largest size is the one to speed up.
Times = dict[int, float]
# The times of a run of the baseline, and of the candidate's run next to it.
Pair = tuple[Times, Times]

LEAST_GAIN = 1.05
MOST_SLOWDOWN = 1.25
SMALL_BYTES = 2**20
# Student's t for 99%, one-sided, by the number of pairs.
_T_99 = {3: 6.965, 4: 4.541, 5: 3.747, 6: 3.365, 7: 3.143, 8: 2.998, 9: 2.896, 10: 2.821}
FEWEST_PAIRS, MOST_PAIRS = min(_T_99), max(_T_99)


@dataclass(frozen=True)
class Evidence:
    pairs: int
    # The ratio of the bandwidths at the largest size, and what it is at least, with 99% confidence.
    gain: float
    least_gain: float
    # The ratio of the times of small messages: over all their sizes, or at one that is surely worse.
    slowdown: float

    @property
    def promising(self) -> bool:
        return self.gain > LEAST_GAIN and self.slowdown <= MOST_SLOWDOWN

    @property
    def convincing(self) -> bool:
        return self.promising and self.least_gain > LEAST_GAIN


def _at_least(logs: Sequence[float]) -> float:
    """What the true ratio is at least, with 99% confidence, given the logarithms of the measured ones."""
    if len(logs) < FEWEST_PAIRS:
        return 0.0
    return math.exp(fmean(logs) - _T_99[len(logs)] * stdev(logs) / math.sqrt(len(logs)))


def weigh(pairs: Sequence[Pair]) -> Evidence:
    *sizes, largest = sorted(pairs[0][0])
    gains = [math.log(before[largest] / after[largest]) for before, after in pairs]
    small = [[math.log(after[size] / before[size]) for before, after in pairs] for size in sizes if size <= SMALL_BYTES]
    # The worst of several noisy sizes always looks bad, so a single size counts only with its lower confidence bound.
    slowdown = max([math.exp(fmean(map(median, small))), *map(_at_least, small)]) if small else 1.0
    return Evidence(len(pairs), math.exp(fmean(gains)), _at_least(gains), slowdown)


def typical(runs: Sequence[Times]) -> Times:
    return {size: median(run[size] for run in runs) for size in runs[0]}
