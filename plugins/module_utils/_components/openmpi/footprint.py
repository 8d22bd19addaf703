"""The launcher, the hostfile, and our block in Open MPI's parameter files."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import EVERYTHING, Block, File, Folder, Footprint, Group, Link

FOOTPRINT = Footprint(
    "openmpi",
    [
        Group(
            "The launcher, its settings, and the hostfile",
            [File(f"{paths.JOB_BIN}/mpirun"), File(paths.LAUNCHER_STATE), File(paths.HOSTFILE)],
        ),
        Group(
            "Links to the launcher, if the names are free",
            [Link(f"{paths.LOCAL_BIN}/mpirun", paths.JOB_BIN), Link(f"{paths.LOCAL_BIN}/mpiexec", paths.JOB_BIN)],
        ),
        Group(
            "What gives each rank the caller's Python",
            [File(f"{paths.LIBEXEC}/rank_python.py"), Folder(paths.SAME_PYTHON, EVERYTHING, surveyed=True)],
        ),
        Group("Job users' environment", [File(paths.PROFILE)]),
        Group(
            "Open MPI's parameter files, with one marked block each. All other lines stay",
            [Block(f"*/{name}", custom_removal=True) for name in paths.MPI_PARAMETER_FILES],
        ),
    ],
)
