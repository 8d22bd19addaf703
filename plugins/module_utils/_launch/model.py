"""The options of one launch."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .._schedulers.base import Host


@dataclass(frozen=True)
class Launch:
    hosts: Sequence[Host]
    run_id: str
    timeout: int
    max_bytes: int = 0
    step: int = 0
    gpus: bool = False
    backend: str = "mpi"
    repeats: int = 0
    program: str | None = None
    user: str | None = None
    mpirun: str = "mpirun"
    python: str = "python3"
    default_hostfile: bool = False
    ssh_port: int | None = None
    network: str | None = None
    library_folders: list[str] = field(default_factory=list)
    # The system has no NCCL, so the ranks take that of a framework's wheels.
    wheels_nccl: bool = False
    rank_environment: dict[str, str] = field(default_factory=dict)
    # The cluster address of each host that has a known one, by the host's `name`.
    addresses: dict[str, str] = field(default_factory=dict)
    # Set to go through a scheduler. `choose_scheduler` reads it.
    queue: dict[str, Any] | None = None

    @property
    def prefix(self) -> str | None:
        """Open MPI's installation prefix, if mpirun is given by its full path."""
        return os.path.dirname(os.path.dirname(self.mpirun)) if os.path.isabs(self.mpirun) else None
