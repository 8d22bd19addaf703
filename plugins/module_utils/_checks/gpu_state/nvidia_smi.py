"""Calling nvidia-smi, which a sick driver can hold for ever, even after SIGKILL."""

from __future__ import annotations

import glob
import os
import re
import signal
import time

from ..._base import process_tree
from ..._base.commands import NOT_FOUND, Outcome, run, which
from ..._base.files import peek

PCI_DEVICES = "/sys/bus/pci/devices"
_NVIDIA, _VGA_AND_3D = "0x10de", ("0x0300", "0x0302")
# Without persistence mode, each call initialises every GPU anew.
_SECONDS, _SECONDS_PER_GPU = 20, 5
_TIME_TO_DIE = 0.3


def gpus_on_bus() -> list[str]:
    """Their PCI addresses, in the order in which nvidia-smi numbers them."""
    folders = sorted(glob.glob(f"{PCI_DEVICES}/*"))
    nvidia = (folder for folder in folders if peek(f"{folder}/vendor") == _NVIDIA)
    return [os.path.basename(folder) for folder in nvidia if peek(f"{folder}/class").startswith(_VGA_AND_3D)]


def patience() -> int:
    return _SECONDS + _SECONDS_PER_GPU * len(gpus_on_bus())


def _outlives_sigkill(pid: int) -> bool:
    if process_tree.read(pid, "comm") != b"nvidia-smi\n":
        return False
    status = process_tree.read(pid, "status").decode(errors="replace")
    pending = (int(mask, 16) for mask in re.findall(r"(?m)^(?:Sig|Shd)Pnd:\s*(\w+)", status))
    return "\nState:\tZ" not in status and any(mask >> (signal.SIGKILL - 1) & 1 for mask in pending)


def stuck() -> list[int]:
    """Earlier calls, by anyone, that were killed and are still inside the driver."""
    found = [int(name) for name in os.listdir("/proc") if name.isdigit() and _outlives_sigkill(int(name))]
    if found:
        time.sleep(_TIME_TO_DIE)
    return [pid for pid in found if _outlives_sigkill(pid)]


def call(*arguments: str, seconds: float | None = None) -> Outcome:
    """While an earlier call is stuck, this one times out at once and starts nothing. `stderr` then says why."""
    if not which("nvidia-smi"):
        return Outcome(NOT_FOUND, "", "nvidia-smi is not installed")
    if pids := stuck():
        why = f"an earlier nvidia-smi (pid {pids[0]}) is stuck in the driver and cannot be killed"
        return Outcome(-signal.SIGKILL, "", why, timed_out=True)
    seconds = seconds or patience()
    # `timeout` still ends it when this process is killed first.
    told = run(["timeout", "-s", "KILL", f"{seconds + 1:g}", "nvidia-smi", *arguments], seconds, in_memory=True)
    if told.timed_out:
        return Outcome(told.status, "", f"nvidia-smi gave no answer within {seconds:g} s", timed_out=True)
    return told
