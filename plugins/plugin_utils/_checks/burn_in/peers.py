"""Each GPU's figures against those of its like peers."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

from ....module_utils._checks.burn_in.model import GpuLoad
from ..observations import Observations, derived
from .results import Place, gpu_loads, loads

Median = Callable[[Sequence[float]], float]


@dataclass(frozen=True)
class Figure:
    # The best of its measurements, and the median of that among its peers, if it has any.
    value: float
    usual: float | None
    # Each measurement's share of the peers' median in that same measurement.
    shares: list[float]

    def is_below(self, share: float) -> bool:
        """In two measurements."""
        return len(self.shares) > 1 and max(self.shares) < share


def _median_of_the_able(values: Sequence[float]) -> float:
    """A GPU's rate has a ceiling, so a quarter that are much faster show that the rest are slow."""
    upper_quartile = sorted(values)[3 * len(values) // 4]
    return statistics.median_high(value for value in values if value >= 0.75 * upper_quartile)


def _medians(values: Mapping[Place, float], kinds: Mapping[Place, Hashable], median: Median) -> dict[Place, float]:
    by_kind: dict[Hashable, list[float]] = {}
    for place, value in values.items():
        by_kind.setdefault(kinds[place], []).append(value)
    medians = {kind: median(own) for kind, own in by_kind.items() if len(own) > 1}
    return {place: medians[kinds[place]] for place in values if medians.get(kinds[place])}


def _figures(
    measured: Mapping[Place, list[float]], kinds: Mapping[Place, Hashable], median: Median = statistics.median_high
) -> dict[Place, Figure]:
    best = {place: max(values) for place, values in measured.items() if values}
    usual = _medians(best, kinds, median)
    turns = ({place: own[turn] for place, own in measured.items() if own[turn:]} for turn in (0, 1))
    rounds = [_medians(values, kinds, median) for values in turns]
    figures = {}
    for place, value in best.items():
        shares = [one / medians[place] for one, medians in zip(measured[place], rounds) if place in medians]
        figures[place] = Figure(value, usual.get(place), shares)
    return figures


def _model(gpu: GpuLoad) -> Hashable:
    return gpu.card.name, gpu.card.device_id


def _slots(seen: Observations) -> dict[Place, Hashable]:
    """A server may give its slots different links, so where other nodes have that slot, a GPU's peers sit in it."""
    builds = {place: (_model(gpu), len(loads(seen)[place[0]].gpus)) for place, gpu in gpu_loads(seen).items()}
    in_slot = Counter((build, bus) for (_, bus), build in builds.items())
    return {place: (build, place[1]) if in_slot[build, place[1]] > 1 else build for place, build in builds.items()}


@derived
def figures(seen: Observations) -> dict[str, dict[Place, Figure]]:
    """By the figure's name in the report."""
    gpus, slots = gpu_loads(seen), _slots(seen)

    def of(read: Callable[[GpuLoad], list[float | None]]) -> dict[Place, list[float]]:
        # What was measured beside a job says nothing of the GPU.
        own = {place: gpu for place, gpu in gpus.items() if not loads(seen)[place[0]].given_up}
        return {place: [value for value in read(gpu) if value] for place, gpu in own.items()}

    products = {place: (_model(gpu), *(one.product for one in gpu.burns[:1])) for place, gpu in gpus.items()}
    return {
        "tflops": _figures(of(lambda gpu: [one.tflops for one in gpu.burns]), products, _median_of_the_able),
        "host_gbs": _figures(of(lambda gpu: [one.host_gbs for one in gpu.copies]), slots),
        "peer_gbs": _figures(of(lambda gpu: [one.peer_gbs for one in gpu.copies]), slots),
        "pcie_width": _figures(of(lambda gpu: [gpu.under_load.pcie_width]), slots),
    }
