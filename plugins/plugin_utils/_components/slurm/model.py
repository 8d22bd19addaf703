"""A node's plan for Slurm, and what the roster remembers of the cluster's."""

from __future__ import annotations

from dataclasses import dataclass

from ..limits.model import LimitsPlan

CLUSTER_NAME = "cluster"


@dataclass(frozen=True)
class Shape:
    """What slurm.conf says of a node."""

    sockets: int
    cores_per_socket: int
    threads_per_core: int
    memory_mib: int
    gpus: int

    @property
    def cpus(self) -> int:
        return self.sockets * self.cores_per_socket * self.threads_per_core


@dataclass(frozen=True)
class Record:
    """In the roster's `stack`, so that a run on some nodes writes the same slurm.conf for all."""

    # Inventory names.
    head: str
    shapes: dict[str, Shape]
    # Who submits the proof's jobs.
    user: str
    release: str
    # Whether cgroups confine jobs.
    confines: bool
    partitions: list[str]
    # Of the variables that shape slurm.conf.
    settings_digest: str
    cluster_name: str = CLUSTER_NAME


@dataclass(frozen=True)
class SlurmPlan:
    # The head's name in the inventory, and in Slurm.
    head: str
    controller: str
    is_controller: bool
    # Whether its running slurmd may have fewer GPUs or CPUs than slurm.conf is to give it.
    may_grow: bool
    partitions: list[str]
    packages: list[str]
    # The numbers of /dev/nvidiaN.
    devices: list[int]
    # Empty for none.
    cgroup_conf: str
    limits: LimitsPlan
