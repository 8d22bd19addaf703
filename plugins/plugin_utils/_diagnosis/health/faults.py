"""A fault of one GPU, and how those of a node become findings."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ....module_utils._checks.health.model import Gpus
from ..findings import Finding, Severity

# In a fix, this stands for the bus ids of the GPUs.
BUSES = "<bus ids>"
RESET = f"End its jobs and reset it with `nvidia-smi -r -i {BUSES}`, or reboot."
RESET_OR_REPLACE = f"{RESET} Replace it if this returns."
REBOOT = "Reboot the node. Replace the GPU if this returns."
POWER_CYCLE = "Reboot the node with a power cycle. If this returns, reseat or replace the GPU."
REPLACE = "Replace it. `nvidia-bug-report.sh` gathers what the vendor asks for."


@dataclass(frozen=True)
class GpuFault:
    bus: str
    id: str
    severity: Severity
    # It follows the GPU's name and a colon.
    text: str
    fix: str


def index_of(gpus: Gpus, bus: str) -> int:
    """A GPU that nvidia-smi no longer shows has the index of its place on the bus."""
    indexes = {card.bus: card.index for card in gpus.cards}
    known = sorted({*gpus.on_bus, *gpus.lost, *indexes, bus})
    return indexes.get(bus, known.index(bus))


def findings_of(host: str, gpus: Gpus, faults: Iterable[GpuFault]) -> list[Finding]:
    """GPUs with the same fault share a finding."""
    alike: dict[tuple[str, Severity, str, str], list[str]] = {}
    for one in faults:
        alike.setdefault((one.id, one.severity, one.text, one.fix), []).append(one.bus)
    findings = []
    for (kind, severity, text, fix), buses in alike.items():
        names = ", ".join(f"GPU {index_of(gpus, bus)} ({bus})" for bus in buses)
        findings.append(Finding(kind, severity, [host], f"{names}: {text}.", fix.replace(BUSES, ",".join(buses))))
    return findings
