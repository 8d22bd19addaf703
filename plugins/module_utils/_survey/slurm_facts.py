"""What a survey says of a node's Slurm, whoever set it up."""

from __future__ import annotations

from dataclasses import dataclass, field

# In these states Slurm starts no job on a node.
_OUT_OF_SERVICE = ("DOWN", "DRAIN", "FAIL", "INVALID_REG", "NOT_RESPONDING", "FUTURE")


@dataclass(frozen=True)
class SlurmNode:
    """A node, as the controller knows it."""

    name: str
    hostname: str = ""
    # The base state, such as IDLE, and then its flags.
    states: list[str] = field(default_factory=list)
    reason: str = ""
    cpus: int = 1
    gpus: int = 0
    partitions: list[str] = field(default_factory=list)

    @property
    def is_out_of_service(self) -> bool:
        return any(state in _OUT_OF_SERVICE for state in self.states)

    @property
    def is_allocated(self) -> bool:
        return any(state in ("ALLOCATED", "MIXED") for state in self.states)

    @property
    def is_reserved(self) -> bool:
        """Only jobs that name the reservation start there."""
        return any(state in ("RESERVED", "MAINTENANCE") for state in self.states)


@dataclass(frozen=True)
class Machine:
    """What slurm.conf needs of the hardware."""

    sockets: int = 1
    cores_per_socket: int = 1
    threads_per_core: int = 1
    memory_mib: int = 0
    # 1 or 2; 0 where Slurm could not make groups of its own.
    cgroups: int = 0


@dataclass(frozen=True)
class Demand:
    """What the running and the waiting jobs need. A controller that restarts without it drops them."""

    # The nodes that jobs run on, ask for, or exclude by name.
    nodes: list[str] = field(default_factory=list)
    partitions: list[str] = field(default_factory=list)
    running: int = 0
    waiting: int = 0


@dataclass(frozen=True)
class Slurm:
    # The configuration that its commands would read. Empty on a node that belongs to no Slurm.
    conf: str = ""
    is_ours: bool = False
    # A file or a program of Slurm's that we would overwrite, or that would stand in front of the distribution's.
    foreign: str = ""
    # None if the controller does not know this node, or does not answer.
    node: SlurmNode | None = None
    # Why it does not answer.
    fault: str = ""
    # A job holds a part of the node, or has a process there.
    runs_jobs: bool = False
    has_slurmd: bool = False
    has_slurmctld: bool = False
    machine: Machine = field(default_factory=Machine)
    # The numbers of /dev/nvidiaN.
    devices: list[int] = field(default_factory=list)
    # Only from our own controller, and only if it answers.
    demand: Demand | None = None
