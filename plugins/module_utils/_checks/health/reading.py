"""One passive look at a node. It needs no root, changes nothing, and opens no GPU for work."""

from __future__ import annotations

import glob
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ..._base import kernel_log, paths
from ..._base.commands import Outcome, which
from ..._base.files import peek
from ..gpu_state import nvidia_smi
from . import file_systems, kernel_events, smi_report
from .model import Gpus, OomKills, Reading

_FOR_GUESTS = ("vfio-pci", "pci-stub")


def _in_container() -> bool:
    return any(map(os.path.exists, ("/run/systemd/container", "/run/.containerenv", "/.dockerenv")))


def _not_for_guests() -> list[str]:
    drivers = {bus: os.path.realpath(f"{nvidia_smi.PCI_DEVICES}/{bus}/driver") for bus in nvidia_smi.gpus_on_bus()}
    return [bus for bus, driver in drivers.items() if os.path.basename(driver) not in _FOR_GUESTS]


def _is_dead(bus: str) -> bool:
    try:
        with open(f"{nvidia_smi.PCI_DEVICES}/{bus}/config", "rb", buffering=0) as config:
            return config.read(4) == b"\xff" * 4
    except OSError:
        return False


def _first_words(told: Outcome) -> str:
    return " ".join(f"{told.stdout}\n{told.stderr}".split())[:300] or f"nvidia-smi ended with status {told.status}"


def gpus_in(report: Outcome) -> Gpus:
    """From what `nvidia-smi -q -x` gave. Its status is not 0 if one GPU is faulty, whatever it tells of the others."""
    lost = smi_report.lost_in(f"{report.stdout}\n{report.stderr}")
    try:
        return Gpus(smi_report.cards_in(report.stdout), lost=lost)
    except ValueError as problem:
        is_xml = "<nvidia_smi_log" in report.stdout
        return Gpus(lost=lost, error=str(problem) if is_xml else _first_words(report), hangs=report.timed_out)


def read_gpus(seconds: float) -> Gpus:
    on_bus, devices = _not_for_guests(), glob.glob("/dev/nvidia[0-9]*")
    is_given_some = _in_container() and bool(devices)
    # nvidia-smi comes with some images whatever the hardware. A GPU may have left the bus, and not the driver.
    if not (on_bus or is_given_some or glob.glob("/proc/driver/nvidia/gpus/*")):
        return Gpus()
    # A container sees all of its host's PCI devices.
    if is_given_some and len(devices) < len(on_bus):
        on_bus = []
    if reason := peek(paths.REBOOT_PENDING):
        return Gpus(on_bus=on_bus, reboot_for=reason)
    gpus = gpus_in(nvidia_smi.call("-q", "-x", seconds=seconds))
    shown = {card.bus for card in gpus.cards}
    dead = [bus for bus in on_bus if bus not in shown and bus not in gpus.lost and _is_dead(bus)]
    gpus = replace(gpus, on_bus=on_bus, lost=gpus.lost + dead)
    if not gpus.cards:
        return gpus
    links = nvidia_smi.call("nvlink", "--status", seconds=seconds)
    # A card without NVLink makes it print nothing, or say so and end with status 3.
    failed = links.status not in (0, 3) and not links.stdout.startswith("GPU ")
    cards = smi_report.with_links(gpus.cards, links.stdout)
    return replace(gpus, cards=cards, hangs=links.timed_out, links_error=_first_words(links) if failed else "")


def _counted_kills() -> OomKills:
    """The counter is open to all, but tells neither when nor why. In a container it is the whole host's."""
    count = re.search(r"(?m)^oom_kill (\d+)", peek("/proc/vmstat"))
    return OomKills(int(count[1]) if count and not _in_container() else 0)


def read(with_gpus: bool, smi_seconds: float, journal_seconds: float) -> Reading:
    with ThreadPoolExecutor() as pool:
        disks, log = pool.submit(file_systems.faulty), pool.submit(kernel_log.since_boot, journal_seconds)
        gpus = read_gpus(smi_seconds) if with_gpus else Gpus()
    lines, extent = log.result()
    full, read_only = disks.result()
    return Reading(
        gpus=gpus,
        events=kernel_events.events_in(lines) if with_gpus else [],
        log=extent,
        # An open journal may give no line either: a lack of memory empties the page cache, which makes it slow.
        oom=kernel_events.oom_kills_in(lines, time.monotonic()) if lines else _counted_kills(),
        has_dcgm=bool(which("dcgmi")),
        full_disks=full,
        read_only_disks=read_only,
    )
