"""A small launch from a node as each job user: a quick first try, and the full trial that narrows a failure down."""

from __future__ import annotations

from dataclasses import dataclass

from ..step import Step
from . import trial
from .trial import Targets, Trial


@dataclass(frozen=True)
class TrialRequest:
    users: list[str]
    # None on a cluster that someone else built, where only the first user's shells are compared.
    targets: Targets | None
    timeout: int


@dataclass(frozen=True)
class Trials:
    by_user: dict[str, Trial]


def _run(given: TrialRequest, quick: bool) -> Trials:
    if given.targets is None:
        return Trials({given.users[0]: trial.compare_shells(given.users[0])})
    return Trials(trial.trials(given.users, given.targets, given.timeout, quick))


_TITLE = "Launch from this node as each job user"
FIRST_TRY = Step("launch_trial.first_try", _TITLE, TrialRequest, Trials, lambda given: _run(given, quick=True))
TRIAL = Step("launch_trial.trial", _TITLE, TrialRequest, Trials, lambda given: _run(given, quick=False))
