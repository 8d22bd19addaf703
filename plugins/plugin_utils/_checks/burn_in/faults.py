"""What the load tests show against single GPUs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....module_utils._checks.burn_in.model import BURN, COPIES, DCGM, MEMORY, DcgmProblem, GpuLoad, NodeLoad
from ..._diagnosis.findings import Severity
from ..._diagnosis.health.cards import throttled
from ..._diagnosis.health.faults import REPLACE, RESET, RESET_OR_REPLACE, GpuFault
from ..observations import Observations, derived
from .peers import figures
from .results import Place, gpu_loads, loads

# Sound GPUs at their power limit differ by some per cent. One that is a quarter slower wastes as much of any job.
_SLOW, _TOO_SLOW = 0.9, 0.75
# A link of half the width or the generation before gives half. The far socket's memory costs up to a third.
_SLOW_COPY, _CRIPPLED_SLOT = 0.6, 0.3
_MOST_CORRECTED, _MOST_REPLAYS = 100, 80
_RESEAT = "Shut the node down, and reseat the card and its riser. Replace the riser, or else the card, if that stays."


@dataclass(frozen=True)
class LoadFault:
    test: str
    fault: GpuFault
    # The figure in the GPU's row that shows it.
    figure: str = ""


def _results(gpu: GpuLoad) -> Iterator[LoadFault]:
    def wrong(test: str, figure: str, text: str, fix: str = f"Train nothing on it. {REPLACE}") -> LoadFault:
        return LoadFault(test, GpuFault(gpu.card.bus, "wrong-result", "error", text, fix), figure)

    if count := sum(one.wrong for one in gpu.burns):
        checks = sum(one.checks for one in gpu.burns)
        yield wrong(BURN, "wrong", f"its matrix products were wrong in {count} of {checks} checks")
    if gpu.memory and gpu.memory.wrong:
        text = f"{gpu.memory.wrong} of {gpu.memory.blocks} blocks of its memory came back changed"
        yield wrong(MEMORY, "memory_gib", f"{text}, first {gpu.memory.first_wrong}")
    elif any(one.host_wrong for one in gpu.copies):
        yield wrong(COPIES, "host_gbs", "a copy to it and back came home changed")
    elif garbled := sorted({bus for one in gpu.copies for bus in one.garbled}):
        fix = "Turn the IOMMU's translation and ACS off, and reboot. If that stays, replace the GPU that all share."
        yield wrong(COPIES, "peer_gbs", f"its copies to {', '.join(garbled)} arrived changed", fix)
    if gpu.failure:
        yield LoadFault(gpu.failed_in, GpuFault(gpu.card.bus, "burn-in-failed", "error", gpu.failure, RESET_OR_REPLACE))


def _samples(gpu: GpuLoad) -> Iterator[LoadFault]:
    bus, seen = gpu.card.bus, gpu.under_load
    # One sample may catch a change of the power state.
    lasting = {name for name, count in seen.slowdowns.items() if count > 1}
    severity: Severity = "error" if any(name.startswith("hw_") for name in lasting) else "warning"
    when = f" in {max(seen.slowdowns.values(), default=0)} of {seen.samples} samples under load"
    for fault in throttled(bus, lasting, severity, when):
        yield LoadFault(BURN, fault, "celsius")
    if seen.uncorrected:
        text = f"its count of uncorrected ECC errors grew by {seen.uncorrected} under load"
        yield LoadFault(BURN, GpuFault(bus, "gpu-ecc", "error", text, RESET_OR_REPLACE), "ecc_errors")
    elif seen.corrected > _MOST_CORRECTED:
        text = f"ECC corrected {seen.corrected} errors under load"
        yield LoadFault(BURN, GpuFault(bus, "gpu-ecc", "warning", text, RESET_OR_REPLACE), "ecc_errors")
    if seen.pcie_replays > _MOST_REPLAYS:
        text = f"its PCIe link replayed {seen.pcie_replays} packets under load"
        yield LoadFault(BURN, GpuFault(bus, "gpu-pcie", "warning", text, _RESEAT), "pcie_replays")


def _rate(seen: Observations, place: Place, gpu: GpuLoad) -> Iterator[LoadFault]:
    rate, card, past = figures(seen)["tflops"].get(place), gpu.card, seen.history.gpus.get(gpu.card.uuid)
    if rate is None or len(gpu.burns) < 2:
        return
    before = past.tflops.get(gpu.burns[0].product, 0) if past else 0
    text = f"in two measurements it reached at most {rate.value:.3g} TFLOP/s"
    fix = f"Check its cooling, and its clocks in `nvidia-smi -q -d CLOCK,PERFORMANCE`. {RESET_OR_REPLACE}"
    if card.power_limit and card.default_power_limit and card.power_limit < card.default_power_limit:
        fix = f"Its power limit is {card.power_limit} W, below the default of {card.default_power_limit}. {fix}"
    severity: Severity = "warning"
    if rate.is_below(_SLOW):
        severity = "error" if rate.is_below(_TOO_SLOW) else "warning"
        text += f", against {rate.usual:.3g} for its like peers"
    elif rate.value < _SLOW * before:
        text += f", against {before:.3g} in an earlier run"
    elif rate.shares and min(rate.shares) < _SLOW:
        severity, fix = "info", "A longer burn-in would tell."
        text = f"it reached {min(rate.shares):.0%} of its peers' rate in one measurement, but not in both"
    else:
        return
    yield LoadFault(BURN, GpuFault(card.bus, "slow-gpu", severity, text, fix), "tflops")


def _links(seen: Observations, place: Place) -> Iterator[LoadFault]:
    width, bus = figures(seen)["pcie_width"].get(place), place[1]
    if width and width.usual and width.value < width.usual:
        text = f"under load its PCIe link has {width.value:g} lanes, and those of its like peers have {width.usual:g}"
        yield LoadFault(BURN, GpuFault(bus, "gpu-pcie", "warning", text, _RESEAT), "pcie_width")
    ways = {
        "host_gbs": ("to or from the host", _RESEAT),
        "peer_gbs": (
            "to other GPUs",
            f"Compare `nvidia-smi topo -m` and `nvidia-smi nvlink -s` with a peer's. {RESET}",
        ),
    }
    # The same slot may be crippled on every node.
    best_here = max((one.host_gbs for gpu in loads(seen)[place[0]].gpus for one in gpu.copies), default=0)
    for name, (way, fix) in ways.items():
        speed = figures(seen)[name].get(place)
        if speed and speed.is_below(_SLOW_COPY):
            against = f"{speed.usual:.3g} for its like peers"
        elif speed and name == "host_gbs" and len(speed.shares) > 1 and speed.value < _CRIPPLED_SLOT * best_here:
            against = f"{best_here:.3g} for the node's best GPU"
        else:
            continue
        text = f"in two measurements its copies {way} reached at most {speed.value:.3g} GB/s, against {against}"
        yield LoadFault(COPIES, GpuFault(bus, "slow-gpu", "warning", text, fix), name)


def _dcgm(load: NodeLoad, gpu: GpuLoad, common: set[tuple[str, str]]) -> Iterator[LoadFault]:
    for one in load.dcgm.problems if load.dcgm else ():
        if gpu.card.index in one.gpus and not one.of_software and _dcgm_key(one) not in common:
            # DCGM fails a slot that has fewer lanes by design.
            is_grave = one.status == "Fail" and not re.search(r"(?i)link (width|generation)", one.text)
            severity: Severity = "error" if is_grave else "warning"
            text = f"DCGM's test {one.test} says {one.status}: {one.text.rstrip('.')}"
            yield LoadFault(DCGM, GpuFault(gpu.card.bus, "dcgm-failed", severity, text, RESET_OR_REPLACE))


def _failure_from_the_start(gpus: Sequence[GpuLoad]) -> str:
    """What several GPUs all did alike, before any had finished a half of the burn-in."""
    if len(gpus) > 1 and not any(gpu.burns for gpu in gpus) and len({gpu.failure for gpu in gpus}) == 1:
        return gpus[0].failure
    return ""


@derived
def common_failure(seen: Observations) -> str:
    """What the burn-in did on all GPUs of the run alike. That is the software's doing, and not theirs."""
    gpus = [gpu for gpu in gpu_loads(seen).values() if gpu.failure or gpu.burns]
    if len(gpus) > 1 and all(gpu.burns and all(one.wrong == one.checks for one in gpu.burns) for gpu in gpus):
        return f"every product was wrong ({gpus[0].burns[0].product})"
    return _failure_from_the_start(gpus)


def nodes_failure(seen: Observations, host: str) -> str:
    """The same for the GPUs of one node."""
    return "" if common_failure(seen) else _failure_from_the_start(loads(seen)[host].gpus)


def _dcgm_key(problem: DcgmProblem) -> tuple[str, str]:
    return problem.test, problem.status


@derived
def common_dcgm_problems(seen: Observations) -> list[DcgmProblem]:
    """One for each test that faults every GPU of the run, as some releases of DCGM do with some drivers."""
    tested = [load for load in loads(seen).values() if load.dcgm]
    named: Counter[tuple[str, str]] = Counter()
    examples = {}
    for load in tested:
        problems = [one for one in (load.dcgm.problems if load.dcgm else ()) if not one.of_software]
        named.update(key for key, _ in {(_dcgm_key(one), gpu) for one in problems for gpu in one.gpus})
        examples.update({_dcgm_key(one): one for one in problems})
    count = sum(len(load.gpus) for load in tested)
    return [one for key, one in examples.items() if named[key] >= count > 1]


def _own_results(seen: Observations, place: Place, gpu: GpuLoad) -> Iterator[LoadFault]:
    is_shared = common_failure(seen) or nodes_failure(seen, place[0])
    return (one for one in _results(gpu) if not (is_shared and one.test == BURN))


@derived
def load_faults(seen: Observations) -> dict[Place, list[LoadFault]]:
    return {
        place: [
            *_own_results(seen, place, gpu),
            *_samples(gpu),
            *_rate(seen, place, gpu),
            *_links(seen, place),
            *_dcgm(loads(seen)[place[0]], gpu, set(map(_dcgm_key, common_dcgm_problems(seen)))),
        ]
        for place, gpu in gpu_loads(seen).items()
    }
