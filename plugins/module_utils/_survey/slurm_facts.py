"""What a survey says of a node's Slurm, whoever set it up."""

from __future__ import annotations

from dataclasses import dataclass, field

# In these states Slurm starts no job on a node.
_OUT_OF_SERVICE = ("DOWN", "DRAIN", "FAIL", "INVALID_REG", "NOT_RESPONDING", "MAINTENANCE", "FUTURE")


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
class Slurm:
    # The configuration that its commands would read. Empty on a node that belongs to no Slurm.
    conf: str = ""
    is_ours: bool = False
    # Of the installed commands, such as 22.05.8.
    version: str = ""
    # None if the controller does not know this node, or does not answer.
    node: SlurmNode | None = None
    # Why it does not answer.
    fault: str = ""
    # A job holds a part of the node, or has a process there.
    runs_jobs: bool = False
    has_slurmd: bool = False
    # munge has a key of the site's, which some service may depend on.
    has_other_munge: bool = False
    machine: Machine = field(default_factory=Machine)
