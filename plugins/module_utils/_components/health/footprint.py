"""The files of a node's own checks."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import File, Folder, Footprint, Group, Unit
from .stored import METRICS_NAME

FOOTPRINT = Footprint(
    "health",
    [
        Group(
            "The settings of the node's own checks, and what has root run them: our Slurm's hooks, or else a timer",
            [
                File(paths.UPKEEP_SETTINGS),
                File(paths.HEALTH_CHECK),
                File(paths.HEALTH_PROLOG),
                File(paths.HEALTH_EPILOG),
                Unit(paths.HEALTH_TIMER),
                Unit(paths.HEALTH_SERVICE),
            ],
        ),
        Group(
            "Their last result, which all users can read, and whether they have drained the node",
            [Folder(paths.RUN, ["upkeep*"]), File(paths.UPKEEP_STATE)],
        ),
        Group("Their metrics, in `ringup_metrics_dir`", [File(f"*/{METRICS_NAME}", custom_removal=True)]),
    ],
)
