"""What a node says of its Slurm during a proof."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._survey.slurm_facts import SlurmNode


@dataclass(frozen=True)
class StateRequest:
    # Those who must have one uid everywhere. With `all_accounts`, the node's own ordinary accounts are told too.
    users: list[str]
    all_accounts: bool = False
    # Only a few nodes are asked for what is the same everywhere.
    with_cluster: bool = False


@dataclass(frozen=True)
class Partition:
    name: str
    is_default: bool
    is_up: bool


@dataclass(frozen=True)
class State:
    # None if the controller does not know this node, or does not answer it.
    node: SlurmNode | None = None
    fault: str = ""
    # Without them, the controller was not asked.
    lacks_commands: bool = False
    # Slurm calls AMD's GPUs `gpu` too.
    has_other_gpus: bool = False
    conf: str = ""
    has_slurmd: bool = False
    has_slurmctld: bool = False
    # A digest of each keyword's lines in slurm.conf. Empty where the site lets the files differ.
    keywords: dict[str, str] = field(default_factory=dict)
    slurm_user: str = ""
    uids: dict[str, int] = field(default_factory=dict)
    # A credential that nobody may decode, or why munge makes none. Both are empty where Slurm does not use munge.
    credential: str = ""
    munge_fault: str = ""
    partitions: list[Partition] = field(default_factory=list)
    mpi_default: str = ""
    # Of all of Slurm's nodes, since one that is down cannot tell of itself.
    out_of_service: list[SlurmNode] = field(default_factory=list)


@dataclass(frozen=True)
class KeysRequest:
    # By the host that made it.
    credentials: dict[str, str]


@dataclass(frozen=True)
class Keys:
    # The hosts whose key this node shares, and those whose key it does not.
    same: list[str]
    other: list[str]
