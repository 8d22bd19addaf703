"""What nvidia-smi's report shows against a single GPU."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....module_utils._checks.health.model import Card
from ..findings import Severity
from .faults import POWER_CYCLE, REBOOT, REPLACE, RESET, RESET_OR_REPLACE, GpuFault

# From this many on, NVIDIA takes a card back.
_MOST_RETIRED_PAGES = 60
_COOLING = "Check its fans, its airflow and the room; no reset mends that. Replace it if it alone stays hot."
_POWER = "Check the power supplies and its cables, and reboot. Replace it if it alone is braked."
_SLOWDOWNS = {
    "hw_thermal_slowdown": ("its hardware has cut its clocks for heat", _COOLING),
    "hw_power_brake_slowdown": ("the machine's power brake has cut its clocks", _POWER),
    "sw_thermal_slowdown": ("the driver has lowered its clocks for heat", _COOLING),
    "hw_slowdown": ("its hardware has cut its clocks, for heat or for power", _COOLING),
}
_REJOIN = "Start Fabric Manager, and read its log. If it runs, reset all the node's GPUs or reboot."


def _memory(card: Card) -> Iterator[GpuFault]:
    def fault(severity: Severity, text: str, fix: str) -> GpuFault:
        return GpuFault(card.bus, "gpu-ecc", severity, text, fix)

    worn_out = {
        "a row of its memory could not be remapped": card.remap_failed,
        "its SRAM errors have passed NVIDIA's threshold": card.sram_threshold_exceeded,
        "it has memory that cannot be repaired": card.unrepairable_memory,
        f"it has retired {card.retired_pages} pages of memory": card.retired_pages >= _MOST_RETIRED_PAGES,
    }
    pending = [*card.pending_repairs, *(["the retirement of a bad page"] if card.retirement_pending else [])]
    waits = f"{' and '.join(pending)} waits for a reset" if pending else ""
    errors = f"it has had {card.uncorrected} uncorrected ECC error{'' if card.uncorrected == 1 else 's'}"
    if reasons := [text for text, holds in worn_out.items() if holds]:
        yield fault("error", ", and ".join(reasons), REPLACE)
    elif card.uncorrected:
        yield fault("error", ", and ".join(filter(None, (errors, waits))), RESET_OR_REPLACE)
    elif pending:
        # A row that waits for its remapping is already out of use. A page that waits for its retirement is not.
        yield fault("error" if card.retirement_pending else "warning", waits, RESET)


def _recovery(card: Card) -> Iterator[GpuFault]:
    action = card.recovery_action
    if action not in ("", "None"):
        fix = REBOOT if "Reboot" in action else RESET_OR_REPLACE
        if "IMEX" in action:
            fix = "End the jobs of its IMEX domain, and restart nvidia-imex on those nodes, or reboot."
        yield GpuFault(card.bus, "gpu-needs-reset", "error", f'the driver\'s recovery action is "{action}"', fix)
    elif card.reset_required or card.complaint == "GPU requires reset":
        yield GpuFault(card.bus, "gpu-needs-reset", "error", "the driver asks for its reset", RESET_OR_REPLACE)
    elif card.complaint:
        text = f'nvidia-smi has "{card.complaint}" for its readings'
        yield GpuFault(card.bus, "gpu-needs-reset", "error", text, REBOOT)


def _fabric(card: Card) -> Iterator[GpuFault]:
    fabric = card.fabric
    state, status = fabric.get("state", "Completed"), fabric.get("status", "Success")
    if state != "Completed":
        text = f'it has not joined the NVLink fabric, where its state is "{state}"'
        yield GpuFault(card.bus, "fabric-manager", "error", text, _REJOIN)
    elif status != "Success":
        yield GpuFault(card.bus, "fabric-manager", "error", f'the NVLink fabric refused it with "{status}"', _REJOIN)
    elif fabric.get("summary") == "Unhealthy" or fabric.get("route_unhealthy") == "True":
        yield GpuFault(card.bus, "nvlink-error", "error", "its routes in the NVLink fabric are unhealthy", _REJOIN)
    elif fabric.get("summary") == "Limited Capacity" or fabric.get("bandwidth") == "Degraded":
        yield GpuFault(card.bus, "nvlink-error", "warning", "its bandwidth in the NVLink fabric is degraded", _REJOIN)


def throttled(bus: str, slowdowns: Iterable[str], severity: Severity, when: str = "") -> Iterator[GpuFault]:
    """The gravest reason alone. `hw_slowdown` is also active with each of the hardware's others."""
    active = set(slowdowns)
    for text, fix in [words for name, words in _SLOWDOWNS.items() if name in active][:1]:
        yield GpuFault(bus, "gpu-throttled", severity, f"{text}{when}", fix)


def lost(bus: str) -> GpuFault:
    return GpuFault(bus, "gpu-off-bus", "error", "it no longer answers on the PCI bus", POWER_CYCLE)


def card_faults(card: Card) -> list[GpuFault]:
    if card.complaint == "GPU is lost":
        return [lost(card.bus)]
    # One moment's slowdown is a warning, so that a warm room takes no node out.
    faults = [*_memory(card), *_recovery(card), *_fabric(card), *throttled(card.bus, card.slowdowns, "warning")]
    if card.mig and card.pending_mig and card.mig != card.pending_mig:
        text = f"MIG is {card.mig.lower()}, and will be {card.pending_mig.lower()} after its next reset"
        faults.append(GpuFault(card.bus, "gpu-needs-reset", "warning", text, RESET))
    return faults
