"""What a check is made of."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic

from ...module_utils._checks.step import Q, R, Step
from .._diagnosis.findings import Finding
from .._plan.model import Place, Plan
from .observations import Observations, StepRequest

# The longest that a PREPARE and an EXERCISE visit together, or an INSPECT visit, take on a small cluster.
_LONGEST_VISIT = 270


class Phase(Enum):
    """One task of the role `smoke`. All of a phase's requests to a node travel in one visit."""

    PREPARE = "prepare"
    EXERCISE = "exercise"
    RETRY = "retry"
    RAILS = "rails"
    INSPECT = "inspect"
    MEASURE = "measure"
    STAND_BY = "stand_by"
    BURN_IN = "burn_in"
    COLLECTIVES = "collectives"
    LAUNCH = "launch"
    NCCL_TESTS = "nccl_tests"
    RECHECK = "recheck"
    CLEAN_UP = "clean_up"

    @property
    def repeats(self) -> bool:
        """Whether each visit's result decides the next request. Only one host may be asked in such a phase."""
        return self in (Phase.COLLECTIVES, Phase.LAUNCH, Phase.NCCL_TESTS)


@dataclass(frozen=True)
class Context:
    """What is known when a phase begins."""

    seen: Observations
    plan: Plan
    run_id: str
    forks: int
    # The errors that make a launch on all nodes pointless.
    blocking: list[Finding]
    # The nodes whose network works, and those of them on which nothing else is known to make a job fail.
    connected: list[str]
    fit: list[str]
    # The nodes on which RDMA is known to fail, where NCCL would only hang or blame a peer. It is costly to find them.
    without_rails: Callable[[], set[str]] = set
    # The nodes whose GPUs have failed the burn-in or the collectives, or have got a job meanwhile.
    rejected: Callable[[], set[str]] = set

    @property
    def hosts(self) -> list[str]:
        """Those that still take part."""
        return [name for name in self.plan.nodes if name not in self.seen.failures]

    @property
    def batches(self) -> int:
        """With fewer forks than nodes, Ansible visits them in turns."""
        return max(1, math.ceil(len(self.hosts) / self.forks))

    def stretched(self, seconds: int) -> int:
        """For a deadline inside a step. Those of the steps themselves are stretched for all checks at once."""
        return seconds * self.seen.settings.deadline_factor

    def visits_last(self, turns: int) -> int:
        """An upper bound for so many batches of visits. A listener that ends sooner would look like a firewall."""
        return self.stretched(turns * _LONGEST_VISIT)


@dataclass(frozen=True)
class Part(Generic[Q, R]):
    """When and where a step runs, and what each node is asked."""

    step: Step[Q, R]
    phase: Phase
    requests: Callable[[Context], Iterable[StepRequest[Q]]]
    runs_in: Place = "job"
    # If the step cannot do its work, a later one does it again, so that is no finding.
    may_fail: bool = False


@dataclass(frozen=True)
class Check:
    parts: Sequence[Part[Any, Any]]
    # The last argument holds lower layers' findings, so that the check does not repeat their effects.
    findings: Callable[[Observations, Plan, Sequence[Finding]], Iterable[Finding]]
