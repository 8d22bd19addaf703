"""Watching the GPUs while they are under load."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Sequence

from ..health.model import Card
from .model import UnderLoad


def _told(cards: Sequence[Card], name: str) -> list[int]:
    return [value for card in cards if (value := getattr(card, name)) is not None]


def _growth(before: Card, samples: Sequence[Card], name: str) -> int:
    """Without persistence mode, a counter starts again whenever the GPU has been idle."""
    values = _told([before, *samples], name)
    return sum(now - then if now >= then else now for then, now in zip(values, values[1:]))


def summary(before: Card, samples: Sequence[Card], burning: Sequence[Card]) -> UnderLoad:
    """`burning` are those of the samples that were taken while the products ran."""
    clocks = _told(burning, "sm_mhz")
    return UnderLoad(
        samples=len(burning),
        sm_mhz=statistics.median_low(clocks) if clocks else None,
        celsius=max(_told(burning, "celsius"), default=None),
        watts=max(_told(burning, "watts"), default=None),
        pcie_generation=max(_told(burning, "pcie_generation"), default=None),
        pcie_width=max(_told(burning, "pcie_width"), default=None),
        slowdowns=dict(Counter(name for card in burning for name in card.slowdowns)),
        corrected=_growth(before, samples, "corrected"),
        uncorrected=_growth(before, samples, "uncorrected"),
        pcie_replays=_growth(before, samples, "pcie_replays"),
    )
