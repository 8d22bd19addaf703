"""What the planner is given, and what it returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from ...module_utils._components.frameworks.recipe import Recipe
from ...module_utils._survey.facts import Survey
from .._components.gpu.model import GpuPlan
from .._diagnosis.findings import Finding
from .._settings.settings import Settings

# `apply` changes nodes. `prove` only looks, and takes the cluster as it finds it.
Mode = Literal["apply", "prove"]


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
    # A bundle is being made, which takes the wheels even of an environment that is installed.
    collects: bool = False
    # The run ends with a proof, after which new nodes can enter the hostfile. A role used alone has no such step.
    admits_last: bool = False


@dataclass(frozen=True)
class SshPlan:
    own_sshd: bool
    needs_keys: bool
    needs_restart: bool
    retire_sshd: bool
    # For the site's sshd: each job user's authorized_keys, and the users whose file this node writes.
    key_files: dict[str, str]
    writes_for: list[str]
    uses_homes: bool


@dataclass(frozen=True)
class LimitsPlan:
    nofile: int
    memlock_kib: int | None


@dataclass(frozen=True)
class FirewallPlan:
    kind: str
    zone: str
    add: bool
    withdraw: bool


@dataclass(frozen=True)
class MpiPlan:
    from_distribution: bool
    parameter_files: list[dict[str, str]]
    links: list[dict[str, str]]
    job_folders: list[str]
    job_path: str
    job_variables: dict[str, str]
    login_variables: dict[str, str]
    launcher: dict[str, object]


@dataclass(frozen=True)
class FrameworkPlan:
    recipe: Recipe
    # The versions that other nodes have already, if any do.
    pins: list[str]
    needed: bool
    # This node downloads and compiles for its kind, as far as the controller's cache leaves anything to do.
    builds: bool


@dataclass(frozen=True)
class HorovodPlan:
    frameworks: list[FrameworkPlan]
    packages: list[str]
    build_packages: list[str]


@dataclass(frozen=True)
class ProxyPlan:
    # False where our settings are only to be removed.
    active: bool
    jobs_get: str
    variables: dict[str, str]
    # Besides the members.
    bypass: list[str]


@dataclass(frozen=True)
class ContainerPlan:
    engine: str
    packages: list[str]


@dataclass(frozen=True)
class GridEnginePlan:
    root: str
    cell: str
    master: str
    makes_cell: bool
    configures: bool
    daemons: list[str]
    packages: list[str]
    files: list[dict[str, str]]
    limits: LimitsPlan
    # The slots of a node in gpufull.
    whole_node: int


@dataclass(frozen=True)
class Changes:
    ssh: SshPlan
    limits: LimitsPlan
    firewall: FirewallPlan
    mpi: MpiPlan
    nccl_conf: str
    gpu: GpuPlan | None
    horovod: HorovodPlan | None
    proxy: ProxyPlan | None
    container: ContainerPlan | None
    gridengine: GridEnginePlan | None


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


@dataclass(frozen=True)
class Plan:
    mode: Mode
    members: list[str]
    nodes: dict[str, NodePlan]
    proof: Proof
    # Texts and lists that are the same for all nodes.
    shared: dict[str, object] = field(default_factory=dict)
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
