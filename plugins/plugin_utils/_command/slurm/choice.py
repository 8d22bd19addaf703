"""Which of Slurm's jobs `why`, `logs` or `stop` is meant for."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._base.errors import NodeError
from ....module_utils._schedulers.slurm import control, jobs, past_jobs
from ....module_utils._schedulers.slurm.jobs import SlurmJob
from ..._diagnosis.findings import listing
from ..._diagnosis.running.jobs import jobs_in
from .. import records
from ..cluster import Cluster, own_account
from ..terminal import say
from ..watch.jobs import starts, survey


def _named(job_id: str, verb: str) -> SlurmJob:
    known = jobs.known(job_id)
    # The number of an array is also that of its last element.
    if len(known) > 1 and job_id.isdecimal():
        if verb != "stop":
            raise NodeError(f"{job_id} stands for several jobs. Name one: {listing([one.id for one in known])}.")
        return SlurmJob(job_id, job_id, known[0].user, min(known, key=lambda one: one.has_ended).state)
    if job := next((one for one in known if job_id in (one.id, one.number)), None):
        return job
    if known:
        # An element that still waits among the others has no record of its own.
        waiting = next((one for one in known if not one.has_ended), known[0])
        return SlurmJob(job_id, job_id, waiting.user, waiting.state, reason=waiting.reason)
    if job := past_jobs.find(job_id):
        return job
    if records.of_slurm_job(job_id):
        return SlurmJob(job_id, job_id, own_account().pw_name, "UNKNOWN")
    raise NodeError(f"Slurm knows no job {job_id}, or no longer. Give its output file to `ringup explain`.")


def _latest(own: Sequence[SlurmJob], verb: str) -> SlurmJob:
    *_, latest = own
    running = [one for one in own if not one.has_ended]
    if running and latest.has_ended and verb == "stop":
        # An older job may have run for days, and is not stopped by default.
        others = listing([one.id for one in running])
        raise NodeError(f"Your latest job, {latest.id}, has ended. Name the one to stop: {others}.")
    return running[-1] if running and latest.state == "COMPLETED" and verb == "why" else latest


def _own_jobs() -> list[SlurmJob]:
    """The latest comes last."""
    user = own_account().pw_name
    own = [one for one in jobs.known() if one.user == user]
    if (logged := past_jobs.latest_of(user)) and logged.number not in (one.number for one in own):
        own.append(logged)
    return sorted(own, key=lambda one: (one.submitted, int(one.number)))


def _last_direct_start(members: Cluster) -> float:
    states = survey(members).told
    own = [one for one in jobs_in(states) if one.user == own_account().pw_name]
    return max(starts(states, own).values(), default=0)


def _default(members: Cluster, verb: str) -> SlurmJob | None:
    if not members.is_job_user():
        if own := _own_jobs():
            return _latest(own, verb)
        raise NodeError("Slurm knows no job of yours, or no longer. Name its id, or submit one with sbatch.")
    try:
        own = _own_jobs()
    except control.NoAnswerError as error:
        if verb == "stop":
            raise NodeError(f"Your latest job may be Slurm's, but {error}. Name the job to stop.") from None
        say(f"warning: Slurm's jobs are left out, since {error}.")
        return None
    # Slurm's times are whole seconds.
    return _latest(own, verb) if own and own[-1].submitted + 1 > _last_direct_start(members) else None


def chosen(members: Cluster, verb: str, named: str | None) -> SlurmJob | None:
    """None if a job user means one that was launched directly."""
    if named is None:
        return _default(members, verb)
    if jobs.ID.fullmatch(named):
        return _named(named, verb)
    if members.is_job_user():
        return None
    # RINGUP_JOB holds the launcher's own id.
    records.host_of(named)
    if number := records.read(named).get("slurm_job"):
        return _named(number, verb)
    raise NodeError(f"{named} is no id of a Slurm job. `ringup ps` lists the jobs.")
