"""All that a run has seen, as the diagnosis takes it."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._checks.gpu_state.model import GpuState
from ...module_utils._checks.job_view.model import JobView, Machine
from ...module_utils._checks.launch_trial.trial import Trial
from ...module_utils._checks.link_speed.search import Speeds
from ...module_utils._checks.mesh.probe import Blocked, Login
from ...module_utils._launch.allreduce import Allreduce
from ...module_utils._launch.result import SmokeResult
from ...module_utils._launch.training import TrainingResult
from ...module_utils._survey.facts import Listener
from .._diagnosis.findings import Finding
from .._plan.model import Node, Plan
from .._settings.settings import Settings

# In a larger cluster, each node probes only so many others.
EVERY_PAIR_UP_TO, SAMPLED_PEERS = 64, 8
MOST_USERS_TRIED = 16


@dataclass(frozen=True)
class Failure:
    """A task that could not do its work on a host."""

    task: str
    message: str
    unreachable: bool = False
    finding: str = "task-failed"
    # Where the fault lies elsewhere than on the host that ran the task.
    hosts: list[str] | None = None


@dataclass(frozen=True)
class Probe:
    blocked: list[Blocked] = field(default_factory=list)
    logins: list[Login] = field(default_factory=list)
    load: str = "unknown"


@dataclass(frozen=True)
class Observations:
    members: list[str]
    # None when no node could be surveyed.
    plan: Plan | None
    nodes: dict[str, Node] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    port_holders: dict[str, list[Listener]] = field(default_factory=dict)
    probes: dict[str, Probe] = field(default_factory=dict)
    sampled: bool = False
    # Each node's small launch as each of `trial_users`.
    trials: dict[str, dict[str, Trial]] = field(default_factory=dict)
    trial_users: list[str] = field(default_factory=list)
    gpus: dict[str, GpuState] = field(default_factory=dict)
    training: list[TrainingResult] = field(default_factory=list)
    smoke: list[SmokeResult] = field(default_factory=list)
    # The nodes of the launches. The first started them.
    launched: list[str] = field(default_factory=list)
    # The doctor goes on where a proof would stop: it sets aside the nodes that a plan refuses, and tests the rest.
    doctor: bool = False
    set_aside: list[Finding] = field(default_factory=list)
    # What the roles have left undone for want of consent.
    remarks: list[Finding] = field(default_factory=list)
    # The hosts on which Ansible's user cannot act as the job user.
    unprivileged: list[str] = field(default_factory=list)
    views: dict[str, JobView] = field(default_factory=dict)
    view_errors: dict[str, str] = field(default_factory=dict)
    machines: dict[str, Machine] = field(default_factory=dict)
    speeds: Speeds = field(default_factory=Speeds)
    # The sweeps of the last pass on these nodes.
    earlier: list[Allreduce] = field(default_factory=list)

    @property
    def job_views(self) -> dict[str, JobView]:
        """Only those that the job user took."""
        return {host: view for host, view in self.views.items() if self.plan and view.user == self.plan.proof.user}

    @property
    def settings(self) -> Settings:
        """For the variables that all nodes share."""
        return next((node.settings for node in self.nodes.values()), Settings())
