"""What a component is made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar, Generic, TypeVar

from ...module_utils._base.footprint import Footprint
from ...module_utils._components.config_files import Entry
from ...module_utils._survey.facts import Interface, Survey
from .._diagnosis.findings import Finding
from .._plan.model import Changes, Node, NodePlan, Place, Request
from .._plan.network import ClusterNetwork
from .._plan.roster import Roster
from .gpu.stack import Stack

P = TypeVar("P")


class Stage(Enum):
    """A play of `site`, in their order. One with nothing to do gets no hosts."""

    PREPARE = "prepare"
    CONTAINER = "container"
    APPLY = "apply"
    EARLY_PROBE = "early_probe"
    GPU_STACK = "gpu_stack"
    FRAMEWORKS = "frameworks"
    SCHEDULER = "scheduler"


@dataclass(frozen=True)
class Draft:
    """What is known when a request can still be refused."""

    request: Request
    network: ClusterNetwork
    users: list[str]

    def interface(self, node: Node) -> Interface:
        return self.network.interfaces[node.name]


@dataclass(frozen=True)
class Cluster(Draft):
    """The cluster as it is to be."""

    roster: Roster
    stack: Stack
    # The members that enter the hostfile only after the proof.
    joining: list[str]


@dataclass(frozen=True)
class Target:
    """One node, as a role finds it."""

    plan: NodePlan
    changes: Changes
    survey: Survey
    # Whether the node had the plan's roster when it was surveyed. Only then does `survey.settled` count.
    has_roster: bool
    # A call, since the roster grows with the cluster and few nodes need it read.
    roster: Callable[[], Roster]


@dataclass(frozen=True)
class SharedFile(Entry):
    """A file that is the same on all nodes. Its content is what `Component.shared_files` gives for its path."""


class Component(Generic[P]):
    """One thing that the roles set up. Each method's default says that the component has nothing of that kind."""

    # Its field in `Changes`.
    name: ClassVar[str]
    stage: ClassVar[Stage]
    footprint: ClassVar[Footprint]
    # Its own modules, each with where it runs while a host has its job stack in a container.
    modules: ClassVar[Mapping[str, Place]] = {}

    def refusals(self, draft: Draft) -> Iterable[Finding]:
        return ()

    def plan(self, cluster: Cluster) -> Mapping[str, P]:
        """By host. A host that gets nothing may be left out."""
        raise NotImplementedError

    def remarks(self, cluster: Cluster) -> Iterable[Finding]:
        return ()

    def shared_files(self, cluster: Cluster) -> dict[str, str]:
        """Texts that list all members, by path. They are rendered once for all nodes."""
        return {}

    def packages(self, changes: Changes) -> list[str]:
        return []

    def bundled_packages(self, changes: Changes) -> list[str]:
        return self.packages(changes)

    def files(self, target: Target) -> list[Entry]:
        return []

    def has_other_work(self, target: Target) -> bool:
        """Whether its modules may have something to do, even if its packages and files are right."""
        return False
