"""Which combination of settings to try next, since a budget rarely allows all."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from statistics import fmean

from .knobs import Knob, Variables

# A level of each knob, counted from 1. With 0 the knob is left as it is.
Choice = tuple[int, ...]


def variables_of(knobs: Sequence[Knob], choice: Choice) -> Variables:
    levels = (knob[level - 1] for knob, level in zip(knobs, choice, strict=True) if level)
    return {name: value for level in levels for name, value in level.items()}


def _opening(knobs: Sequence[Knob]) -> list[Choice]:
    """The first choices to try. Each changes all knobs at once, since some settings do nothing without the others."""
    return [tuple(turn % len(knob) + 1 for knob in knobs) for turn in range(max(map(len, knobs)))]


def next_choice(knobs: Sequence[Knob], merits: Mapping[Choice, float | None]) -> Choice | None:
    """The opening choices first, and then the untried choice that is nearest to the best so far.

    `merits` holds the choices that were tried, with None for one that failed.
    """
    untried = [one for one in itertools.product(*(range(len(knob) + 1) for knob in knobs)) if one not in merits]
    worked = {choice: merit for choice, merit in merits.items() if merit is not None}
    leader = max(worked, key=worked.__getitem__, default=(0,) * len(knobs))
    cleared = {turned for choice in worked for turned in enumerate(choice)}
    # Levels that were seen only in failed runs come last, since a hang costs the time of several candidates.
    suspects = {(at, level) for choice in merits for at, level in enumerate(choice) if level} - cleared
    opening = _opening(knobs)

    def promise(at: int, level: int) -> float:
        return fmean([merit for choice, merit in worked.items() if choice[at] == level] or [worked.get(leader, 0.0)])

    def rank(choice: Choice) -> tuple[float, ...]:
        return (
            len(suspects.intersection(enumerate(choice))),
            opening.index(choice) if choice in opening else len(opening),
            sum(ours != theirs for ours, theirs in zip(choice, leader, strict=True)),
            -sum(itertools.starmap(promise, enumerate(choice))),
        )

    return min(filter(any, untried), key=rank, default=None)
