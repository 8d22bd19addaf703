"""Whether each job user can launch from each node."""

from __future__ import annotations

from ....module_utils._checks.launch_trial.steps import FIRST_TRY, TRIAL
from ..check import Check, Part, Phase
from .findings import launcher_findings
from .requests import first_try_requests, trial_requests

CHECK = Check(
    [Part(FIRST_TRY, Phase.EXERCISE, first_try_requests, may_fail=True), Part(TRIAL, Phase.RETRY, trial_requests)],
    launcher_findings,
)
