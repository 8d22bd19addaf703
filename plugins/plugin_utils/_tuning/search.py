"""The search: one run of each candidate to find the finalists, and then fresh runs to judge those.

The best of many noisy runs is partly luck, so the run that made a candidate a finalist is no evidence for it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median

from ...module_utils._launch.result import Problem
from .evidence import FEWEST_PAIRS, LEAST_GAIN, MOST_PAIRS, MOST_SLOWDOWN, Evidence, Pair, Times, typical, weigh
from .knobs import Knob, Variables
from .order import Choice, next_choice, variables_of

# Runs the all-reduce with these changes to the baseline. It may be given up after so many seconds.
Measure = Callable[[Variables, int | None], Times | Problem]

_FINALISTS = 3
# Kept for the finalists: so many pairs of runs, or this share of the budget if that is more.
_RESERVED_PAIRS, _RESERVED_SHARE = 6, 1 / 3
# Of two candidates that are about as fast, the one that changes less comes first.
_PRICE_OF_A_KNOB = 0.02


@dataclass(frozen=True)
class Trial:
    """One run. `changes` is empty for a run of the baseline."""

    changes: Variables
    seconds: float
    times: Times | None
    problem: Problem | None


@dataclass(frozen=True)
class Finalist:
    changes: Variables
    evidence: Evidence
    before: Times
    after: Times


@dataclass
class Outcome:
    trials: list[Trial] = field(default_factory=list)
    finalists: list[Finalist] = field(default_factory=list)
    tried: int = 0
    possible: int = 0
    # The budget ended before any candidate was tried, or before one that looked faster was judged.
    cut_short: bool = False

    @property
    def winner(self) -> Finalist | None:
        return next((one for one in self.finalists if one.evidence.convincing), None)

    @property
    def broken_baseline(self) -> Problem | None:
        return next((one.problem for one in self.trials if one.problem and not one.changes), None)


class _BaselineError(Exception):
    pass


def _merit(choice: Choice, first: Evidence) -> float:
    """One run of small messages is too noisy to rule a candidate out, so a slowdown only moves it down the list."""
    excess = max(0.0, math.log(first.slowdown / MOST_SLOWDOWN))
    return math.log(first.gain) - 3 * excess - _PRICE_OF_A_KNOB * sum(map(bool, choice))


class _Search:
    def __init__(self, knobs: Sequence[Knob], measure: Measure, seconds: float, clock: Callable[[], float]) -> None:
        self._knobs, self._measure, self._seconds, self._clock = knobs, measure, seconds, clock
        self._end = clock() + seconds
        self.outcome = Outcome(possible=math.prod(len(knob) + 1 for knob in knobs) - 1)

    def _usual_seconds(self) -> float:
        return median(one.seconds for one in self.outcome.trials if not one.changes)

    def _has_time(self, pairs: int, share: float = 0) -> bool:
        return self._end - self._clock() >= max(2 * pairs * self._usual_seconds(), share * self._seconds)

    def _run(self, changes: Variables) -> Times | None:
        patience = math.ceil(3 * self._usual_seconds()) + 5 if changes else None
        start = self._clock()
        result = self._measure(changes, patience)
        times, problem = (None, result) if isinstance(result, Problem) else (result, None)
        self.outcome.trials.append(Trial(changes, self._clock() - start, times, problem))
        return times

    def _baseline(self) -> Times:
        if times := self._run({}):
            return times
        raise _BaselineError

    def screen(self) -> list[Choice]:
        """Returns the candidates that looked faster, the best first."""
        merits: dict[Choice, float | None] = {}
        faster: dict[Choice, float] = {}
        before = self._baseline()
        while choice := next_choice(self._knobs, merits):
            # Keep time for judging the finalists. While there are none, keep only enough for the shortest judgement.
            reserve = (_RESERVED_PAIRS + 1, _RESERVED_SHARE) if faster else (FEWEST_PAIRS + 2, 0)
            if not self._has_time(*reserve):
                break
            times, after = self._run(variables_of(self._knobs, choice)), self._baseline()
            self.outcome.tried += 1
            merits[choice] = None
            if times:
                first = weigh([(typical([before, after]), times)])
                merits[choice] = merit = _merit(choice, first)
                if first.gain > LEAST_GAIN and merit > 0:
                    faster[choice] = merit
            before = after
        self.outcome.cut_short = not merits
        return sorted(faster, key=faster.__getitem__, reverse=True)

    def judge(self, changes: Variables) -> None:
        """Run a finalist against the baseline. Only a rejection stops early: an early accept would reward luck."""
        pairs: list[Pair] = []
        while len(pairs) < MOST_PAIRS and self._has_time(1):
            times, baseline = self._run(changes), self._baseline()
            if not times:
                return
            pairs.append((baseline, times))
            if len(pairs) >= FEWEST_PAIRS and not weigh(pairs).promising:
                break
        if len(pairs) >= FEWEST_PAIRS:
            before, after = map(typical, zip(*pairs, strict=True))
            self.outcome.finalists.append(Finalist(changes, weigh(pairs), before, after))
        else:
            self.outcome.cut_short = not self.outcome.finalists

    def run(self) -> Outcome:
        try:
            for choice in self.screen()[:_FINALISTS]:
                if not self.outcome.winner and (self._has_time(FEWEST_PAIRS) or not self.outcome.finalists):
                    self.judge(variables_of(self._knobs, choice))
        except _BaselineError:
            pass
        return self.outcome


def search(knobs: Sequence[Knob], measure: Measure, seconds: float, clock: Callable[[], float]) -> Outcome:
    """Every run of a candidate lies between two of the baseline. If the baseline fails, the search ends."""
    return _Search(knobs, measure, seconds, clock).run()
