"""What a node's GPUs and their driver are doing at this moment. It needs no root."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from xml.etree import ElementTree

from ..._base import paths
from ..._base.commands import Outcome, run, tail
from ..._base.files import peek
from . import nvidia_smi
from .model import Gpu, GpuState

_FORM = "--format=csv,noheader,nounits"
_MIB = 2**20
# The driver and an idle context take less. Processes in another container show only by their memory.
_IDLE_MEMORY = 1024 * _MIB
# A desktop's programs that open a compute context, mostly for video. A job that renders has their type too, C+G.
_DESKTOP_PROGRAMS = re.compile(
    r"(?:gnome|cosmic|xdg-desktop-portal)-[\w-]+|kwin_\w+|plasmashell|Xorg|Xwayland|nautilus|ptyxis|loupe|papers"
    r"|snapd-desktop-integration|firefox(?:-bin|-esr)?|chrome|chromium|msedge|brave|code|steamwebhelper"
)
# Every program that is built on Chromium draws through such a process.
_BROWSER_HELPER = " --type=gpu-process"


def loaded_version() -> str:
    in_proc = re.search(r"\s(\d{3}\.[\d.]+)\s", peek("/proc/driver/nvidia/version"))
    return peek("/sys/module/nvidia/version") or (in_proc[1] if in_proc else "")


def nouveau_loaded() -> bool:
    return os.path.exists("/sys/module/nouveau")


def _memory(element: ElementTree.Element, path: str) -> int:
    amount = element.findtext(path, "").partition(" ")[0]
    return int(amount) * _MIB if amount.isdigit() else 0


def _is_desktop(process: ElementTree.Element) -> bool:
    command = process.findtext("process_name", "")
    program = os.path.basename(command.partition(" ")[0])
    return process.findtext("type") == "G" or _BROWSER_HELPER in command or bool(_DESKTOP_PROGRAMS.fullmatch(program))


def desktop_only(report: str) -> set[str]:
    """From `nvidia-smi -q -x`, the UUIDs of the GPUs on which a desktop explains every process and the memory."""
    try:
        gpus = ElementTree.fromstring(report).findall("gpu")
    except ElementTree.ParseError:
        return set()
    found = set()
    for gpu in gpus:
        processes = gpu.findall("processes/process_info")
        unexplained = _memory(gpu, "fb_memory_usage/used") - sum(_memory(one, "used_memory") for one in processes)
        if processes and all(map(_is_desktop, processes)) and unexplained <= _IDLE_MEMORY:
            found.add(gpu.findtext("uuid", ""))
    return found


def parse_gpus(table: str, in_use: str, desktops: Collection[str] = (), mig_modes: str = "") -> list[Gpu]:
    partitioned = re.findall(r"^(\S+), Enabled\b", mig_modes, re.MULTILINE)
    gpus = []
    for line in table.splitlines():
        fields = [field.strip() for field in line.split(",")]
        if len(fields) == 3:
            uuid, name, mebibytes = fields
            used = int(mebibytes) * _MIB if mebibytes.isdigit() else 0
            occupied = uuid in in_use or used > _IDLE_MEMORY
            gpus.append(Gpu(name, busy=occupied and uuid not in desktops, mig=uuid in partitioned))
    return gpus


def _gpus(told: Outcome) -> tuple[list[Gpu], str]:
    if not told.ok:
        return [], " ".join(tail(told.stdout + told.stderr, 2).split())
    in_use = nvidia_smi.call("--query-compute-apps=gpu_uuid", _FORM).stdout
    # Asked apart, since a driver from before MIG refuses the whole query.
    mig_modes = nvidia_smi.call("--query-gpu=uuid,mig.mode.current", _FORM, seconds=20).stdout
    desktops: set[str] = set()
    # Only the full report lists graphics processes, and it is slow.
    if any(gpu.busy for gpu in parse_gpus(told.stdout, in_use)):
        desktops = desktop_only(nvidia_smi.call("-q", "-x", seconds=30).stdout)
    gpus = parse_gpus(told.stdout, in_use, desktops, mig_modes)
    return gpus, "" if gpus else "nvidia-smi lists no GPU"


def gpu_state() -> GpuState:
    told = nvidia_smi.call("--query-gpu=uuid,name,memory.used", _FORM)
    gpus, error = _gpus(told)
    return GpuState(
        driver=loaded_version(),
        gpus=gpus,
        error=error,
        nouveau=nouveau_loaded(),
        fabric_manager=run(["systemctl", "is-active", "--quiet", "nvidia-fabricmanager"]).ok,
        reboot_for=peek(paths.REBOOT_PENDING),
        hangs=told.timed_out,
    )
