"""Putting an installed driver to work, or finding that it takes a reboot."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base import files, paths
from ..._base.commands import must, run, tail, which
from ..._base.errors import NodeError
from ..._checks.gpu_state import state
from ..._platform.debian import kernel
from .. import config_files, guard
from ..config_files import Entry

NO_NOUVEAU = Entry(
    paths.NOUVEAU_BAN,
    content="# Written by ringup.cluster.\nblacklist nouveau\noptions nouveau modeset=0\n",
)
UMAD = Entry(paths.NVLINK_MODULES, content="# Written by ringup.cluster.\nib_umad\n")


def renew_initramfs() -> None:
    """nouveau is loaded from the initramfs, so a change to its ban must get there too."""
    if kernel.is_own() and which("update-initramfs"):
        must(["update-initramfs", "-u", "-k", "all"], 1800)


def _ban_nouveau(check_mode: bool) -> bool:
    if not config_files.apply([NO_NOUVEAU], check_mode):
        return False
    if not check_mode:
        try:
            renew_initramfs()
        except NodeError:
            guard.remove(NO_NOUVEAU.path)
            raise
    return True


def reboot_reason(version: str) -> str:
    loaded = state.loaded_version()
    if loaded and loaded != version:
        return f"the driver {loaded} is loaded, and {version} is installed"
    if not loaded and state.nouveau_loaded():
        return "nouveau holds the GPUs"
    if not loaded and not kernel.is_own():
        return f"the module is built, but the running kernel {kernel.running()} is not this system's own"
    return ""


def _load(nvlink5: bool) -> None:
    modules = ["nvidia", "nvidia-uvm"]
    if nvlink5:
        modules.append("ib_umad")
    for module in modules:
        outcome = run(["modprobe", module], 300)
        if "Key was rejected" in outcome.stderr:
            raise NodeError("Secure Boot rejects the module. Enrol DKMS's key with mokutil.", finding="secure-boot")
        if not outcome.ok:
            raise NodeError(f"The module {module} does not load: {tail(outcome.stderr, 3)}. See dmesg.")


def _services(names: Sequence[str], start: bool, check_mode: bool) -> list[str]:
    """A service that runs is never restarted: restarting Fabric Manager breaks NVLink under running jobs."""
    done = []
    for name in names:
        enabled = run(["systemctl", "is-enabled", name]).stdout.strip()
        steps = []
        if enabled == "disabled":
            steps.append("enable")
        if start and enabled not in ("", "not-found") and not run(["systemctl", "is-active", "--quiet", name]).ok:
            steps.append("start")
        for step in steps:
            done.append(f"{step} {name}")
            if not check_mode:
                must(["systemctl", "daemon-reload"])
                must(["systemctl", step, name], 600)
    return done


def activate(kept: bool, services: Sequence[str], nvlink5: bool, check_mode: bool) -> tuple[list[str], str]:
    """Returns what was, or would be, done, and the reason for a reboot if one is needed."""
    done, reason = [], ""
    if nvlink5 and config_files.apply([UMAD], check_mode):
        done.append("load ib_umad at boot")
    if not kept:
        if _ban_nouveau(check_mode):
            done.append("ban nouveau")
        version = files.read_state(paths.DRIVER_STATE, paths.DRIVER_FORMAT).get("version")
        reason = reboot_reason(version) if version else ""
        if not reason and not state.loaded_version():
            done.append("load the driver")
            if not check_mode:
                _load(nvlink5)
        # It lies in /run, so a reboot clears it.
        config_files.apply([Entry(paths.REBOOT_PENDING, content=reason, absent=not reason, program=True)], check_mode)
    return done + _services(services, start=not reason and bool(state.loaded_version()), check_mode=check_mode), reason
