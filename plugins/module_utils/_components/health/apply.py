"""Making a node's own checks match its plan."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from ..._base import paths
from ..._base.errors import NodeError, done
from .. import config_files
from ..config_files import Entry
from . import leftovers, timer
from .stored import Upkeep


def _check_folder(folder: str) -> None:
    existing = folder
    while not os.path.lexists(existing):
        existing = os.path.dirname(existing)
    if not os.path.isdir(existing) or os.statvfs(existing).f_flag & os.ST_RDONLY:
        raise NodeError(
            f"The metrics cannot be written to {folder}, since {existing} is no writable folder. "
            "Set ringup_metrics_dir to the folder of node_exporter's textfile collector.",
            finding="bad-variable",
        )


def _stale_files(wanted: Upkeep | None) -> list[Entry]:
    stale = [] if wanted else leftovers.state_files()
    earlier = leftovers.metrics_file()
    if earlier and earlier != (wanted and wanted.metrics_file):
        stale.append(earlier)
    return [Entry(path, absent=True, program=True) for path in stale]


def apply(entries: Sequence[Entry], wanted: Upkeep | None, has_timer: bool, check_mode: bool) -> dict[str, Any]:
    if wanted and wanted.metrics_dir:
        _check_folder(wanted.metrics_dir)
    steps = []
    ends_timer = not has_timer and os.path.exists(paths.HEALTH_TIMER)
    if ends_timer:
        steps.append("stop the timer of the node's own checks")
        if not check_mode:
            timer.stop()
    with leftovers.no_check_running(check_mode):
        notes = [] if wanted else leftovers.drain_notes()
        # The stale files go first, since only the earlier settings name them.
        changes = config_files.apply([*_stale_files(wanted), *entries], check_mode)
    steps += [f"{'write' if change.after else 'delete'} {change.path}" for change in changes]
    if has_timer and (changes or not timer.is_current()):
        steps.append("start the timer of the node's own checks")
        if not check_mode:
            timer.start()
    elif ends_timer and not check_mode:
        timer.forget()
    return {**done(steps), "notes": notes}
