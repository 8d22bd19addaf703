"""What the checks leave on a node as they run, which no plan lists."""

from __future__ import annotations

import contextlib
import os

from ..._base import paths
from ..._base.errors import NodeError
from ..._schedulers.slurm import control
from . import lock, reasons, stored

# Longer than a check takes where nvidia-smi hangs.
_LOCK_SECONDS = 70


def no_check_running(check_mode: bool) -> contextlib.AbstractContextManager[None]:
    """A check that was running would write its files again."""
    if check_mode or not os.path.exists(paths.UPKEEP_SETTINGS):
        return contextlib.nullcontext()
    return lock.held(_LOCK_SECONDS)


def metrics_file() -> str | None:
    """By the settings that are on the node. Damaged ones must not keep `site` from replacing them."""
    try:
        settings = stored.settings()
    except NodeError:
        return None
    return settings.metrics_file if settings else None


def state_files() -> list[str]:
    return [paths.UPKEEP_RESULT, paths.UPKEEP_STATE_COPY, paths.UPKEEP_STATE]


def drain_notes() -> list[str]:
    """For when the checks end. The node may still be sick, so it is not put back."""
    reason = stored.drain_state().reason
    if not reason:
        return []
    try:
        node = control.own_node()
    except control.NoAnswerError:
        name, verb = os.uname().nodename.partition(".")[0], "may still be"
    else:
        if node is None or not reasons.is_drained_for(node, reason):
            return []
        name, verb = node.name, "stays"
    return [
        f"It {verb} drained in Slurm, and no check will put it back. The reason is `{reason}`. "
        f"Once it is mended, run `{reasons.resume_command(name)}`."
    ]
