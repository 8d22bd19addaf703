"""What two looks at the ranks on a node show."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .nccl_ras_answer import RasStatus

# Between the two looks.
SECONDS = 5


@dataclass(frozen=True)
class Frame:
    function: str
    file: str
    line: int


@dataclass(frozen=True)
class Stack:
    """Of the main thread."""

    # The innermost comes first.
    frames: list[Frame]
    # The names that the innermost line calls. A call into C has no frame of its own.
    calls: list[str] = field(default_factory=list)
    # Only py-spy gives these two: a digest of the local variables, and the name of the tensor that Horovod waits for.
    variables: str = ""
    tensor: str = ""


@dataclass(frozen=True)
class Activity:
    """What a rank did between the looks. CPU time is in seconds."""

    main_cpu: float = 0
    # Of the other threads together, and of the busiest among them.
    threads_cpu: float = 0
    busiest_cpu: float = 0
    children_cpu: float = 0
    # How often the main thread went to sleep, and how often it read or wrote.
    sleeps: int = 0
    transfers: int = 0
    # With those of the rank's children.
    file_bytes: int = 0
    # Over the rank's own connections, and over those that only its children hold.
    socket_bytes: int = 0
    children_socket_bytes: int = 0
    growing_file: str = ""


@dataclass(frozen=True)
class RankLook:
    pid: int
    # None for another user's process.
    rank: int | None = None
    size: int | None = None
    # The kernel's letter at each look, or "" once the process is gone.
    states: list[str] = field(default_factory=list)
    stopped_children: list[int] = field(default_factory=list)
    # One for each look, or else the reason why there are none.
    stacks: list[Stack] = field(default_factory=list)
    no_stack: str = ""
    # Known only of a rank that tells its own stack. One that waits in a collective runs none.
    ran_python: bool | None = None
    # None for another user's process.
    activity: Activity | None = None
    uses_gpu: bool = False
    uses_horovod: bool = False
    uses_mpi4py: bool = False
    uses_nccl: bool = False
    # In seconds.
    age: float = 0


@dataclass(frozen=True)
class PartLook:
    # As `processes.parts` gives it.
    part: dict[str, Any]
    ranks: list[RankLook]
    # Those of the request's silent nodes to which the job has a connection.
    connected_to: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class LookRequest:
    # The first processes of the parts to look at. None stands for all.
    roots: list[int] | None = None
    # The members that do not answer, by their host names or their names in the inventory.
    silent: list[str] = field(default_factory=list)
    # Only the parts of this job of Slurm's.
    slurm_job: str | None = None


@dataclass(frozen=True)
class NodeLook:
    hostname: str
    parts: list[PartLook]
    # What the node wrote from its cache to its disks between the looks.
    flushed_bytes: int = 0
    full_disks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class NcclRequest:
    # The job's ranks on this node. The answers of any cover the whole job.
    pids: list[int]


@dataclass(frozen=True)
class NcclLook:
    # Two, or none.
    answers: list[RasStatus] = field(default_factory=list)
