"""The settings of a node's GPUs, PCI bridges, RDMA ports and services that make jobs hang or crawl."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Sequence

from ..._base import ports
from ..._base.commands import run, which
from ..._base.files import peek
from ..gpu_state import nvidia_smi
from ..rdma import sysfs
from ..rdma.model import ETHERNET, Kind
from .model import Machine

RENDEZVOUS_PORT = 29500
_ACS_CAPABILITY = 0x000D
_ACS_REDIRECTS = 0b1100
_NVIDIA = "0x10de"
_FABRIC_MANAGER = "nvidia-fabricmanager"


def _bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as source:
            return source.read()
    except OSError:
        return b""


def redirects(config: bytes) -> bool:
    """Whether a bridge's configuration space has ACS send peer-to-peer traffic up to the processor."""
    at, seen = 0x100, set()
    while 0x100 <= at <= len(config) - 8 and at not in seen:
        seen.add(at)
        header, _, control = struct.unpack_from("<IHH", config, at)
        if header & 0xFFFF == _ACS_CAPABILITY:
            return bool(control & _ACS_REDIRECTS)
        at = header >> 20
    return False


def acs_bridges(devices: Sequence[str]) -> list[str]:
    """The switch ports above the devices on which ACS redirects. Root ports are at the processor anyway."""
    found = set()
    for device in devices:
        folder = os.path.dirname(os.path.realpath(device))
        while os.path.exists(f"{os.path.dirname(folder)}/config"):
            if redirects(_bytes(f"{folder}/config")):
                found.add(os.path.basename(folder))
            folder = os.path.dirname(folder)
    return sorted(found)


def is_below_grace(device: str) -> bool:
    """Whether the device's root port is NVIDIA's own."""
    parent = os.path.dirname(os.path.realpath(device))
    while os.path.exists(f"{os.path.dirname(parent)}/config"):
        parent = os.path.dirname(parent)
    return peek(f"{parent}/vendor") == _NVIDIA


def on_metal(cpuinfo: str) -> bool:
    """Whether this is no virtual machine. Only x86 has a CPU flag for it; elsewhere, unknown counts as virtual."""
    if flags := re.search(r"^flags\s*:(.*)", cpuinfo, re.MULTILINE):
        return "hypervisor" not in flags[1].split()
    return run(["systemd-detect-virt", "--vm"], 10).stdout.strip() == "none"


def _query(question: str) -> list[str]:
    told = nvidia_smi.call(question, "--format=csv,noheader", seconds=10)
    return told.stdout.split() if told.ok else []


def _restarted_under_jobs(unit: str) -> bool:
    since = re.search(r"ActiveEnterTimestampMonotonic=(\d+)", unit)
    stats = (peek(f"/proc/{pid}/stat").rpartition(")")[2].split() for pid in _query("--query-compute-apps=pid"))
    starts = [int(fields[19]) / os.sysconf("SC_CLK_TCK") for fields in stats if fields]
    return bool(since and starts and min(starts) < int(since[1]) / 1e6)


def machine(gpu_slots: Sequence[str]) -> Machine:
    devices = [f"{nvidia_smi.PCI_DEVICES}/{slot}" for slot in gpu_slots]
    # A virtual machine needs its IOMMU and ACS. So does Grace, where ConnectX-8's Data Direct depends on redirects.
    if devices and (not on_metal(peek("/proc/cpuinfo")) or any(map(is_below_grace, devices))):
        devices = []
    has_driver = bool(gpu_slots and which("nvidia-smi"))
    unit = run(["systemctl", "show", _FABRIC_MANAGER], 10).stdout if has_driver else ""
    active = [port for port in sysfs.ports() if port.active and port.kind is not Kind.OTHER]
    return Machine(
        compute_modes=_query("--query-gpu=compute_mode") if has_driver else [],
        iommu_translates=any(peek(f"{device}/iommu_group/type").startswith("DMA") for device in devices),
        acs_bridges=acs_bridges(devices),
        peer_memory=any(os.path.exists(f"/sys/module/{name}") for name in ("nvidia_peermem", "nv_peer_mem")),
        rdma_ports=[port.name for port in active],
        roce_gids={port.name: port.gids for port in active if port.link_layer == ETHERNET},
        fabric_manager_at_boot="UnitFileState=disabled" not in unit,
        fabric_manager_restarted="ActiveState=active" in unit and _restarted_under_jobs(unit),
        rendezvous_holder=next((one.holder for one in ports.listeners(RENDEZVOUS_PORT)), ""),
    )
