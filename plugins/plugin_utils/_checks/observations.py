"""All that a run has seen, as the checks and the diagnosis take it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ...module_utils._checks.step import Q, R, Step
from ...module_utils._launch.allreduce import Allreduce
from .._diagnosis.findings import Finding
from .._diagnosis.health.clocks import Offset
from .._plan.mode import Mode
from .._plan.model import Node, Plan
from .._settings.settings import Settings
from .history import History

T = TypeVar("T")


@dataclass(frozen=True)
class Failure:
    """A task, or one step of a check, that could not do its work on a host."""

    task: str
    message: str
    unreachable: bool = False
    finding: str = "task-failed"
    # Where the fault lies elsewhere than on the host that ran the task.
    hosts: list[str] | None = None

    @classmethod
    def of(cls, task: str, result: Mapping[str, Any]) -> Failure:
        """From a module's result."""
        detail = result.get("module_stderr") or result.get("stderr") or ""
        message = str(result.get("msg", ""))
        if detail not in message:
            message = f"{message} {detail}"
        finding = str(result.get("finding", "task-failed"))
        return cls(task, message, bool(result.get("unreachable")), finding, result.get("hosts_at_fault"))


@dataclass(frozen=True)
class StepRequest(Generic[Q]):
    host: str
    options: Q
    seconds: int
    # Tells apart several requests of one step to the same host.
    label: str = ""
    # For a long step: what the lines of progress call it.
    title: str = ""

    @property
    def key(self) -> str:
        return self.label or self.host


@dataclass(frozen=True)
class Observations:
    members: list[str]
    # None when no node could be surveyed.
    plan: Plan | None
    nodes: dict[str, Node] = field(default_factory=dict)
    mode: Mode = Mode.SMOKE
    # A host with such a failure takes no further part.
    failures: dict[str, Failure] = field(default_factory=dict)
    # These three go by the step's name. Read them through `asked`, `of` and `failed`, which know the types.
    requests: dict[str, dict[str, StepRequest[Any]]] = field(default_factory=dict)
    results: dict[str, dict[str, Any]] = field(default_factory=dict)
    step_failures: dict[str, dict[str, Failure]] = field(default_factory=dict)
    # The doctor goes on where a proof would stop: it sets aside the nodes that a plan refuses, and tests the rest.
    set_aside: list[Finding] = field(default_factory=list)
    # What the roles have left undone for want of consent, and the like.
    remarks: list[Finding] = field(default_factory=list)
    # The hosts on which Ansible's user cannot act as the job user.
    unprivileged: list[str] = field(default_factory=list)
    # site has found broken links early, and so has installed neither the GPU stack nor the frameworks.
    downloads_skipped: bool = False
    # The sweeps of the last pass on these nodes.
    earlier: list[Allreduce] = field(default_factory=list)
    # Each host's clock against the controller's.
    clocks: dict[str, Offset] = field(default_factory=dict)
    # The earlier reports in the report folder, for `accept`.
    history: History = field(default_factory=History)
    _derived: dict[object, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    def asked(self, step: Step[Q, Any]) -> dict[str, StepRequest[Q]]:
        return self.requests.get(step.name, {})

    def of(self, step: Step[Any, R]) -> dict[str, R]:
        """A step's results, each under the key of its request. That is the host, unless the request has a label."""
        return self.results.get(step.name, {})

    def failed(self, step: Step[Any, Any]) -> dict[str, Failure]:
        """By host. The other steps on that host count all the same."""
        return self.step_failures.get(step.name, {})

    @property
    def doctor(self) -> bool:
        """`accept` begins as the doctor does."""
        return self.mode.examines

    @property
    def settings(self) -> Settings:
        """For the variables that all nodes share."""
        return next((node.settings for node in self.nodes.values()), Settings())


def derived(compute: Callable[[Observations], T]) -> Callable[[Observations], T]:
    """Remember a view of the observations that walks all hosts, since findings ask for it once for each host."""

    @functools.wraps(compute)
    def remembered(seen: Observations) -> T:
        if compute not in seen._derived:
            seen._derived[compute] = compute(seen)
        value: T = seen._derived[compute]
        return value

    return remembered
