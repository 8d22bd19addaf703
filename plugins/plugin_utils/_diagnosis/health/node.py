"""From one node's reading to its findings."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ....module_utils._checks.health.model import Event, Gpus, Reading
from ..findings import Finding, error, warning
from .cards import card_faults, lost
from .events import switch_findings, xid_faults
from .faults import GpuFault
from .host import disk_findings, oom_findings
from .links import link_faults


def _unseen(gpus: Gpus) -> Iterator[GpuFault]:
    """It may also be a card for the display, which this driver no longer supports."""
    shown = {card.bus for card in gpus.cards}
    fix = "Look for it in `dmesg | grep NVRM`. Reboot with a power cycle, and reseat or replace it if it stays away."
    for bus in gpus.on_bus:
        if shown and bus not in shown and bus not in gpus.lost:
            text = f"it is on the PCI bus, but the driver sees only {len(shown)} of the {len(gpus.on_bus)} GPUs"
            yield GpuFault(bus, "gpu-missing", "warning", text, fix)


def gpu_faults(reading: Reading, site: Mapping[str, str], fresh: Collection[Event] = ()) -> list[GpuFault]:
    gpus = reading.gpus
    now = [*map(lost, gpus.lost), *(fault for card in gpus.cards for fault in card_faults(card)), *_unseen(gpus)]
    logged = list(xid_faults(reading.events, gpus, site, fresh))
    gone = {one.bus for one in (*now, *logged) if (one.id, one.severity) == ("gpu-off-bus", "error")}
    # A GPU that is gone takes its peers' links with it, and all else that is said of it follows from that.
    faults = [*logged, *now, *(() if gone else link_faults(gpus.cards))]
    first_loss = {one.bus: one for one in reversed(faults) if (one.id, one.severity) == ("gpu-off-bus", "error")}
    return [one for one in faults if one.bus not in gone or first_loss[one.bus] is one]


def driver_findings(host: str, gpus: Gpus) -> Iterator[Finding]:
    if gpus.hangs:
        fix = (
            "Reboot the node; a reset needs a driver that answers. Replace the GPU that `dmesg` names if this returns."
        )
        yield error("driver-hangs", [host], f"Its driver hangs: {gpus.error or gpus.links_error}.", fix)
    elif gpus.links_error:
        evidence = f"Its NVLinks could not be read: {gpus.links_error.rstrip('.')}."
        yield warning("not-proven", [host], evidence, "See what `nvidia-smi nvlink --status` says there.")


def no_report(host: str, gpus: Gpus) -> Iterator[Finding]:
    """Why nvidia-smi gave no report, unless a lost GPU or a hang explains that. The doctor says more."""
    if gpus.cards or gpus.lost or gpus.hangs:
        return
    evidence = f"Its GPUs do not work: {gpus.error.rstrip('.') or 'nvidia-smi lists none'}."
    if "version mismatch" in gpus.error:
        yield error("driver-library-mismatch", [host], evidence, "Reboot it.")
    elif "NVIDIA-SMI has failed" in gpus.error or "not installed" in gpus.error:
        yield error("module-not-built", [host], evidence, "See `dkms status`, or run ringup.cluster.doctor.")
    elif "No devices were found" in gpus.error or not gpus.error:
        fix = "Look in `dmesg | grep NVRM`. Reboot with a power cycle, and reseat or replace a GPU that stays away."
        yield error("gpu-missing", [host], evidence, fix)
    else:
        yield unreadable(host, gpus)


def unreadable(host: str, gpus: Gpus) -> Finding:
    evidence = f"Its GPUs' health is not known, since `nvidia-smi -q -x` gave no report: {gpus.error.rstrip('.')}."
    return warning("not-proven", [host], evidence, "Run that command there, and keep all of its output.")


def _log_findings(host: str, reading: Reading) -> Iterator[Finding]:
    if not (reading.gpus.cards or reading.gpus.on_bus):
        return
    if reading.log == "closed":
        fix = "It takes root, as with -e ansible_become=true, or the group adm. A container has no such log."
        yield Finding("not-proven", "info", [host], "The kernel's log is closed, so no Xid could be seen.", fix)
    elif reading.log == "partial":
        evidence = "The start of the kernel's log is overwritten or could not be read in time, with any Xid in it."
        yield Finding("not-proven", "info", [host], evidence, "Keep a journal, or raise log_buf_len.")


def node_findings(host: str, reading: Reading, site: Mapping[str, str]) -> list[Finding]:
    """Those that are not about a single GPU."""
    return [
        *switch_findings(host, reading.events, site),
        *driver_findings(host, reading.gpus),
        *disk_findings(host, reading),
        *oom_findings(host, reading),
        *_log_findings(host, reading),
    ]
