"""Taking our block out of Open MPI's parameter files, whose folder depends on the build."""

from __future__ import annotations

from ..._base import files, paths
from ..._removal.context import Removal
from ..._survey.mpi import mpi


def remove(removal: Removal) -> None:
    prefix = files.read_state(paths.LAUNCHER_STATE, paths.LAUNCHER_FORMAT).get("prefix")
    # An earlier run may have used the distribution's Open MPI.
    for folder in sorted({mpi(None).sysconfdir, mpi(prefix).sysconfdir}):
        removal.remove_blocks(*(f"{folder}/{name}" for name in paths.MPI_PARAMETER_FILES))
