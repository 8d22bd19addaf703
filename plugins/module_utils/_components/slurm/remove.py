"""Stopping our Slurm, and taking its configuration and its key away. Someone else's is left as it is."""

from __future__ import annotations

import contextlib
import time

from ..._base import paths
from ..._base.commands import run
from ..._base.errors import NodeError
from ..._platform import installed_record
from ..._removal.context import Removal
from ..._schedulers.slurm import control, presence, survey
from . import daemons, munge, node
from .footprint import CONFIGURATION


def _is_ours() -> bool:
    return presence.is_ours(paths.SLURM_CONF)


def jobs() -> list[str]:
    """Those that would end or be lost. Whose Slurm it is makes no difference to a job that loses its Python."""
    found = [f"a step of a Slurm job (pid {pid})" for pid in presence.steps()]
    if found or not presence.conf_path():
        return found
    with contextlib.suppress(control.NoAnswerError):
        own = control.own_node()
        if own and own.is_allocated:
            return ["a Slurm job"]
        if _is_ours() and presence.runs("slurmctld"):
            demand = survey.demand()
            if count := demand.running + demand.waiting:
                return [f"{count} in the queue of its Slurm controller"]
    return []


def empty(removal: Removal, may_end_jobs: bool) -> None:
    """Before any node's daemons stop. Jobs would outlive their slurmd, and one may have started since `jobs`."""
    if removal.check_mode or not _is_ours():
        return
    with contextlib.suppress(control.NoAnswerError):
        own = control.own_node()
        if own is None:
            return
        if "DRAIN" not in own.states:
            node.drain([own.name])
        if (control.own_node() or own).is_allocated:
            if not may_end_jobs:
                fix = "Let it end, or consent with ringup_restart. site puts the drained nodes back in service."
                raise NodeError(f"A Slurm job has just started there, so nothing was removed. {fix}", finding="busy")
            control.ask("scancel", f"--nodelist={own.name}")
            removal.done.append("end its Slurm jobs")
        deadline = time.monotonic() + 60
        while presence.steps() and time.monotonic() < deadline:
            time.sleep(0.5)


def stop(removal: Removal) -> None:
    added = installed_record.read().added
    for unit in ("slurmd", "slurmctld"):
        if _is_ours() or (unit in added and not presence.conf_path()):
            removal.done.extend(daemons.stop(unit, removal.check_mode))
    if "munge" in added and (_is_ours() or not presence.conf_path()):
        removal.done.extend(daemons.stop("munge", removal.check_mode))
    if _is_ours() and not removal.check_mode:
        # It keeps the group of jobs alive under cgroup v2.
        run(["systemctl", "stop", "slurmstepd.scope"], 120)


def remove(removal: Removal) -> None:
    # The site may have made our configuration its own, and its daemons then need the key.
    if _is_ours() or not presence.conf_path():
        removal.done.extend(munge.restore_key(removal.check_mode))
    removal.delete(*filter(presence.is_ours, reversed(CONFIGURATION)))
