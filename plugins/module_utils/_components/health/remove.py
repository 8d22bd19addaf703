"""Ending a node's own checks. The footprint's removal then takes their programs and units."""

from __future__ import annotations

import contextlib
import os

from ..._base import paths
from ..._removal.context import Removal
from . import leftovers, lock, timer


def _end_checks(removal: Removal) -> None:
    # Only our own Slurm has the hooks. It goes too, and the drain with it.
    if not os.path.exists(paths.HEALTH_CHECK):
        removal.notes.extend(leftovers.drain_notes())
    if metrics := leftovers.metrics_file():
        removal.delete(metrics)
    # Without its settings, a check that Slurm still starts does nothing.
    removal.delete(*leftovers.state_files(), paths.UPKEEP_SETTINGS)


def remove(removal: Removal) -> None:
    if os.path.exists(paths.HEALTH_TIMER) and not removal.check_mode:
        timer.stop()
    with contextlib.ExitStack() as stack:
        # A check that is stuck for good must not keep a node from leaving.
        with contextlib.suppress(lock.BusyError):
            stack.enter_context(leftovers.no_check_running(removal.check_mode))
        _end_checks(removal)
