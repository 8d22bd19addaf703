"""Slurm's configuration, its state, and the munge key."""

from __future__ import annotations

import os

from ..._base import paths
from ..._base.footprint import EVERYTHING, File, Folder, Footprint, Group

CONFIGURATION = (paths.SLURM_CONF, paths.SLURM_GRES, paths.SLURM_CGROUP)

FOOTPRINT = Footprint(
    "slurm",
    [
        Group(
            "[Slurm](slurm.md)'s configuration. A file without our first line is never overwritten or deleted",
            [File(path, custom_removal=True) for path in CONFIGURATION],
        ),
        Group("What tells each task its node's cluster interface", [File(paths.SLURM_TASK_PROLOG)]),
        Group(
            "The limits of Slurm's jobs, and when its daemons start",
            [
                item
                for path in (paths.SLURMD_OPTIONS, paths.SLURMCTLD_OPTIONS)
                for item in (Folder(os.path.dirname(path)), File(path))
            ],
        ),
        Group(
            "Slurm's queue, its running jobs' files and the log of finished jobs",
            [Folder(paths.SLURM_SPOOL, EVERYTHING)],
        ),
        Group(
            "The cluster's munge key, and the node's earlier one, which `remove` puts back",
            [File(path, secret=True, custom_removal=True) for path in (paths.MUNGE_KEY, paths.MUNGE_KEY_BEFORE)],
        ),
    ],
)
