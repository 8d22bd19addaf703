"""What the planner is given, and what it returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from ...module_utils._survey.facts import Survey
from .._components.container.model import ContainerPlan
from .._components.firewall.model import FirewallPlan
from .._components.frameworks.model import HorovodPlan
from .._components.gpu.model import GpuPlan
from .._components.gridengine.model import GridEnginePlan
from .._components.health.model import HealthPlan
from .._components.job_tools.model import JobToolsPlan
from .._components.limits.model import LimitsPlan
from .._components.openmpi.model import MpiPlan
from .._components.proxy.model import ProxyPlan
from .._components.shared_folder.model import SharedFolderPlan
from .._components.slurm.model import SlurmPlan
from .._components.ssh.model import SshPlan
from .._diagnosis.findings import Finding
from .._settings.settings import Settings
from .mode import Mode
from .roster import Roster

# Where a module runs. `job` is the job container on a host that has one, and else the host too.
Place = Literal["host", "job"]


@dataclass(frozen=True)
class Node:
    name: str
    survey: Survey
    settings: Settings


@dataclass(frozen=True)
class Request:
    """`members` is the whole inventory group, in order. `nodes` are the members that were surveyed."""

    mode: Mode
    members: list[str]
    nodes: list[Node]
    settings: Settings
    # The controller's identity, as a survey would give it.
    controller: str = ""
    # Packages come from a bundle.
    offline: bool = False
    # The names of that bundle's packages.
    bundled: list[str] | None = None


@dataclass(frozen=True)
class Changes:
    """Each component's plan for one node, under the component's name."""

    ssh: SshPlan
    limits: LimitsPlan
    firewall: FirewallPlan
    mpi: MpiPlan
    job_tools: JobToolsPlan
    nccl_conf: str
    gpu: GpuPlan | None
    horovod: HorovodPlan | None
    proxy: ProxyPlan | None
    container: ContainerPlan | None
    gridengine: GridEnginePlan | None
    slurm: SlurmPlan | None
    shared_folder: SharedFolderPlan | None
    health: HealthPlan | None
    system_packages: list[str]


@dataclass(frozen=True)
class NodePlan:
    """One node's slice of the plan. Its size does not grow with the cluster's."""

    name: str
    hostname: str
    address: str
    interface: str
    slots: int
    gpus: int
    users: list[str]
    ssh_port: int | None
    # Acting as the job user takes root.
    escalate: bool
    # So does acting as the other job users.
    escalate_for_others: bool = False
    changes: Changes | None = None


@dataclass(frozen=True)
class Queue:
    root: str
    cell: str
    user: str
    slots: dict[str, int]


@dataclass(frozen=True)
class SlurmUse:
    user: str
    is_ours: bool


@dataclass(frozen=True)
class Proof:
    """How the cluster is to be tested."""

    user: str
    # The nodes' SSH is ours, so a job needs no flags and every node can log in to every other.
    managed: bool
    whole: bool
    # The largest message that the nodes' own memory allows.
    host_room: int
    python: str
    mpirun: str
    network: str | None
    library_folders: list[str]
    frameworks: list[str]
    # Where launches go through Grid Engine.
    queue: Queue | None = None
    # The job users besides `user`.
    other_users: list[str] = field(default_factory=list)
    # Whether the frameworks have Horovod.
    horovod: bool = True
    # Where launches go through Slurm.
    slurm: SlurmUse | None = None

    @property
    def launch_user(self) -> str:
        scheduler = self.queue or self.slurm
        return scheduler.user if scheduler else self.user

    @property
    def needs_logins(self) -> bool:
        """Someone else's Slurm starts ranks without SSH, and may forbid it."""
        return self.managed or self.slurm is None


@dataclass(frozen=True)
class Plan:
    mode: Mode
    members: list[str]
    nodes: dict[str, NodePlan]
    proof: Proof
    # Of a run that applies: the roster, and the texts that list all members, by their paths on a node.
    roster: Roster | None = None
    shared_files: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    stack: dict[str, Any] = field(default_factory=dict)
    # Members that were not surveyed and that no roster knows.
    unknown: list[str] = field(default_factory=list)
    # Members that enter the hostfile only after the proof.
    joining: list[str] = field(default_factory=list)
    # Of the hostfiles that a run which changes nothing has found.
    hostfile_faults: list[Finding] = field(default_factory=list)
    # The prefix of an Open MPI that no variable of this run names.
    found_mpi: str | None = None

    @property
    def has_gpus(self) -> bool:
        return any(node.gpus for node in self.nodes.values())
