"""Whether each node, as a job finds it, has the software, the settings and the limits that the job needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._checks.job_view.steps import EXAMINE
from ..._diagnosis.findings import Finding, warning
from ..._plan.model import Plan
from ..check import Check, Part, Phase
from ..observations import Observations
from .interfaces import interface_findings
from .logins import login_findings
from .machines import machine_findings
from .requests import examine_requests
from .results import examined
from .software import software_findings


def _findings(seen: Observations, plan: Plan, _: Sequence[Finding]) -> Iterator[Finding]:
    yield from interface_findings(seen, plan)
    yield from software_findings(seen, plan)
    yield from login_findings(seen, plan)
    yield from machine_findings(seen, plan)
    found = examined(seen)
    looked_at = {*found.views, *found.errors, *seen.failures, *seen.failed(EXAMINE)}
    if found.machines and (missed := [name for name in plan.nodes if name not in looked_at]):
        yield warning("not-proven", missed, "The node that was to examine them dropped out.", "Run the doctor again.")


CHECK = Check([Part(EXAMINE, Phase.INSPECT, examine_requests)], _findings)
