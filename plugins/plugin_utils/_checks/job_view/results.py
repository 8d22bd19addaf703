"""The examinations, by the host that was looked at and not by the one that looked."""

from __future__ import annotations

from dataclasses import dataclass

from ....module_utils._checks.job_view.model import JobView, Machine
from ....module_utils._checks.job_view.steps import EXAMINE
from ..observations import Observations, derived


@dataclass(frozen=True)
class Examined:
    views: dict[str, JobView]
    # Only the views that the job user took.
    job_views: dict[str, JobView]
    errors: dict[str, str]
    machines: dict[str, Machine]


@derived
def examined(seen: Observations) -> Examined:
    results = seen.of(EXAMINE)
    found = {host: view for one in results.values() for host, view in one.views.items()}
    views = {host: found[host] for host in seen.members if host in found}
    return Examined(
        views=views,
        job_views={host: view for host, view in views.items() if seen.plan and view.user == seen.plan.proof.user},
        errors={host: error for one in results.values() for host, error in one.errors.items()},
        machines={host: one.machine for host, one in results.items()},
    )
