"""What Grid Engine's jobs need on a node, and our two files in the cell."""

from __future__ import annotations

import os

from ..._base import paths
from ..._base.footprint import EVERYTHING, Block, File, Folder, Footprint, Group

FOOTPRINT = Footprint(
    "gridengine",
    [
        Group(
            "[Grid Engine](gridengine.md)'s wrapper, and the programs that claim a job's GPUs and end a job",
            [File(paths.CUDA_WRAPPER, custom_removal=True), File(paths.CLAIM_GPUS), File(paths.END_JOB)],
        ),
        Group("The wrapper's locks", [File(paths.GPU_LOCK_RULES), Folder(paths.GPU_LOCKS, EVERYTHING)]),
        Group(
            "The module files, and their path", [Folder(paths.MODULE_FILES, EVERYTHING), File(paths.MODULES_PROFILE)]
        ),
        Group(
            "The limits of Grid Engine's jobs",
            [Folder(os.path.dirname(paths.GRIDENGINE_LIMITS)), File(paths.GRIDENGINE_LIMITS)],
        ),
        Group(
            "In the cell: the check of submissions, and one marked block that names it. All other lines stay",
            [File("*/common/ringup-jsv", custom_removal=True), Block("*/common/sge_request", custom_removal=True)],
        ),
        Group("Whether we made the Grid Engine cell", [File(paths.GRIDENGINE_STATE)]),
    ],
)
