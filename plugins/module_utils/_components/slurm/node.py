"""Bringing a node's Slurm in line with the files that are on its disk."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections.abc import Collection

from ..._base import files, paths
from ..._base.errors import NodeError
from ..._schedulers.slurm import control, presence, survey
from .. import guard
from . import daemons, munge
from .footprint import CONFIGURATION

# The reason of a node that `remove` has cleared, and of one that has left the inventory.
LEFT = "taken out by ringup.cluster"
_CONTROLLER_INPUTS = (paths.SLURM_CONF, paths.SLURMCTLD_OPTIONS)
_NODE_INPUTS = (*CONFIGURATION, paths.SLURMD_OPTIONS)


def _answers() -> bool:
    return control.call("scontrol", "show", "partitions").ok


def _is_registered() -> bool:
    with contextlib.suppress(control.NoAnswerError):
        node = control.own_node()
        return node is not None and not {"UNKNOWN", "NOT_RESPONDING"} & set(node.states)
    return False


def drain(names: Collection[str]) -> None:
    control.ask("scontrol", "update", f"NodeName={','.join(names)}", "State=DRAIN", f"Reason={LEFT}")


def _configured(keyword: str) -> list[str]:
    return re.findall(rf"(?m)^{keyword}=(\S+)", files.peek(paths.SLURM_CONF))


def _drain_in_service(names: Collection[str]) -> list[str]:
    open_ones = [node.name for node in control.nodes() if node.name in names and "DRAIN" not in node.states]
    if open_ones:
        drain(open_ones)
    return [f"drain {', '.join(open_ones)}"] if open_ones else []


def release(staying: Collection[str], partitions: Collection[str], may_end_jobs: bool) -> list[str]:
    """On the controller, before its files change. A job may have started on a leaving node since the survey.

    slurm.conf tells what leaves. The roster cannot, since a run that stopped here has already replaced it.
    """
    leaving = set(_configured("NodeName")).difference(staying)
    closing = set(_configured("PartitionName")).difference(partitions)
    if not (presence.is_ours(paths.SLURM_CONF) and (leaving or closing)):
        return []
    try:
        steps, demand = _drain_in_service(leaving), survey.demand()
    except control.NoAnswerError as fault:
        if may_end_jobs:
            return []
        names = ", ".join(sorted(leaving | closing))
        fix = "Start slurmctld, or consent to their loss with ringup_restart"
        raise NodeError(f"It is not known whether jobs need {names}: {fault}. {fix}", finding="slurm") from None
    needed = sorted(leaving.intersection(demand.nodes) | closing.intersection(demand.partitions))
    if needed and not may_end_jobs:
        raise NodeError(
            f"Jobs still need {', '.join(needed)}, so Slurm is as it was. Let them end, or consent with ringup_restart",
            finding="busy",
            hosts_at_fault=[],
        )
    return steps


def grow() -> list[str]:
    """Before the controller restarts. It drains a node whose slurmd has less than slurm.conf says, and ignores more."""
    if daemons.is_current("slurmd", _NODE_INPUTS):
        return []
    daemons.restart("slurmd", lambda: True, "does not start")
    return ["start slurmd"]


def _make_controllers_files() -> None:
    files.make_folders(paths.SLURM_SPOOL)
    files.make_folders(paths.SLURM_CONTROLLER_SPOOL, 0o700)
    if not os.path.exists(paths.SLURM_JOB_LOG):
        guard.write(paths.SLURM_JOB_LOG, "")
    for path in (paths.SLURM_CONTROLLER_SPOOL, paths.SLURM_JOB_LOG):
        shutil.chown(path, "slurm", "slurm")


def start_controller(check_mode: bool) -> list[str]:
    is_current = daemons.is_current("slurmctld", _CONTROLLER_INPUTS)
    if check_mode:
        return [] if is_current and munge.is_settled() else ["start slurmctld"]
    steps = munge.make_key() + munge.start()
    if is_current:
        return steps
    _make_controllers_files()
    daemons.restart("slurmctld", _answers, "does not answer")
    return [*steps, "start slurmctld"]


def _return_if_left() -> list[str]:
    node = control.own_node()
    if not (node and node.reason == LEFT):
        return []
    control.ask("scontrol", "update", f"NodeName={node.name}", "State=RESUME")
    return ["put the node back in service"]


def start_node(head: str | None, check_mode: bool) -> list[str]:
    """`head` is None on the head itself."""
    steps = daemons.stop("slurmctld", check_mode) if head else []
    is_current = daemons.is_current("slurmd", _NODE_INPUTS)
    if check_mode:
        return steps if is_current and munge.is_settled() else [*steps, "start slurmd"]
    if head:
        steps += munge.fetch_key(head) + munge.start()
    files.make_folders(paths.SLURM_NODE_SPOOL)
    if os.path.exists(paths.REBOOT_PENDING) and not daemons.is_active("slurmd"):
        # Without the driver it finds no devices, and ends.
        daemons.enable("slurmd")
        return steps
    if not (is_current and _is_registered()):
        daemons.restart("slurmd", _is_registered, "runs, but the controller does not hear from it")
        steps.append("start slurmd")
    return steps + _return_if_left()
