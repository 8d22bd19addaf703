"""Whether a user's job stands still. Only the doctor looks, and tells it as `ringup why` does."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Sequence

from ...module_utils._checks.running_jobs.model import LookRequest, NcclLook, NcclRequest
from ...module_utils._checks.running_jobs.steps import LOOK, NCCL
from .._diagnosis.findings import Finding, Severity
from .._diagnosis.running import nccl
from .._diagnosis.running.doing import Doing
from .._diagnosis.running.model import JobLook, State, job_looks
from .._diagnosis.running.verdict import judge
from .._plan.model import Plan
from .check import Check, Context, Part, Phase
from .observations import Observations, StepRequest, derived


def _silent(seen: Observations) -> list[str]:
    """A node that refuses Ansible's login is alive."""
    words = re.compile(r"(?i)timed out|no route to host|gave no answer")
    return [host for host, failure in seen.failures.items() if failure.unreachable and words.search(failure.message)]


@derived
def _jobs(seen: Observations) -> list[JobLook]:
    return job_looks(seen.of(LOOK), _silent(seen))


def _look_requests(context: Context) -> list[StepRequest[LookRequest]]:
    request = LookRequest(silent=_silent(context.seen))
    return [StepRequest(name, request, 30) for name in context.hosts if context.seen.doctor]


def _nccl_requests(context: Context) -> Iterator[StepRequest[NcclRequest]]:
    for job in _jobs(context.seen):
        if (asked := nccl.whom_to_ask(job)) and asked[0] in context.hosts:
            yield StepRequest(*asked, 30, label=f"job {job.id}")


def _findings(seen: Observations, _: Plan, __: Sequence[Finding]) -> Iterator[Finding]:
    for job in _jobs(seen):
        verdict = judge(dataclasses.replace(job, nccl=seen.of(NCCL).get(f"job {job.id}", NcclLook())))
        if verdict.state is State.STILL:
            yield from (one.plain() for one in verdict.findings)
        elif verdict.state is State.UNKNOWN:
            # A job that cannot be judged may hang, but that is no ground to doubt the cluster.
            severity: Severity = "warning" if job.that(Doing.WAITS, Doing.MAY_WAIT) else "info"
            for one in verdict.findings:
                yield Finding(one.id, severity, [], f"Job {job.name}: {one.evidence}", one.fix)


# The look comes first, before the doctor's own launches and measurements could be seen or could disturb.
CHECK = Check([Part(LOOK, Phase.PREPARE, _look_requests), Part(NCCL, Phase.INSPECT, _nccl_requests)], _findings)
