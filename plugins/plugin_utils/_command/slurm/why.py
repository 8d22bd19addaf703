"""`ringup why` for a Slurm job."""

from __future__ import annotations

import dataclasses
import time

from ....module_utils._base.codec import decode
from ....module_utils._base.errors import NodeError
from ....module_utils._schedulers.slurm.jobs import SlurmJob
from ..._diagnosis.explain.sources import explain_paths
from ..._diagnosis.findings import errors
from ..._diagnosis.running.model import RankFinding, State, Verdict, with_ranks
from ..._diagnosis.running.signs import known
from ..._diagnosis.running.verdict import judge
from .. import records, remote
from ..cluster import Cluster, own_account
from ..why.examination import examine_slurm_job
from ..why.why import tell
from . import output_files
from .route import Steps

_LACKS_NODES = "It needs a node that is out of service or reserved. `ringup ps` gives each node's state."
# By the reason, up to its first comma.
_WAITS_FOR = {
    "Resources": "It is next, and waits for nodes that other jobs hold.",
    "Priority": "Jobs of a higher priority come first.",
    "Dependency": "It waits for another job.",
    "DependencyNeverSatisfied": "The job that it waits for has failed, so it will never start. Submit it anew.",
    "BeginTime": "Its start time has not come, or it has just been requeued.",
    "JobHeldUser": "It is held. `scontrol release {id}` lets it start.",
    "JobHeldAdmin": "An administrator holds it.",
    "ReqNodeNotAvail": _LACKS_NODES,
    "Nodes_required_for_job_are_DOWN": _LACKS_NODES,
    "PartitionNodeLimit": "It asks for more nodes than its partition allows.",
    "PartitionTimeLimit": "It asks for more time than its partition allows.",
    "PartitionConfig": "It asks for more than its partition has.",
}
# Slurm takes a job without a time limit to run for a year.
_LONGEST_FORECAST = 180 * 24 * 3600
# What the processes say when Slurm kills them is no evidence against any of them.
_ENDED_BY_SLURM = ("CANCELLED", "TIMEOUT", "PREEMPTED", "DEADLINE", "NODE_FAIL", "BOOT_FAIL")


def pending(job: SlurmJob) -> Verdict:
    words = [f"Slurm's reason: {job.reason.replace('_', ' ')}." if job.reason else "Slurm has not looked at it yet."]
    words.append(_WAITS_FOR.get(job.reason.partition(",")[0], "").format(id=job.id))
    if 0 < job.started - time.time() < _LONGEST_FORECAST:
        words.append(f"Slurm expects to start it at {time.strftime('%Y-%m-%d %H:%M', time.localtime(job.started))}.")
    return Verdict(State.PENDING, " ".join(filter(None, words)), [])


def _of_the_state(job: SlurmJob) -> list[RankFinding]:
    """Slurm's state names no node."""
    kind = {"TIMEOUT": "slurm-time-limit", "OUT_OF_MEMORY": "host-oom"}.get(job.state)
    if kind is None:
        return []
    finding = known(kind, "error", "", f"Slurm ended job {job.id} as {job.state}.")
    return [with_ranks(dataclasses.replace(finding, hosts=[]), [])]


def ended(job: SlurmJob) -> Verdict:
    record = output_files.record(job)
    said = f"Slurm's state is {job.state}, with the exit code {job.exit_code or '?'}."
    if job.state == "UNKNOWN":
        said = "Slurm has forgotten it."
    # A script may go on after its launch has failed.
    if job.steps_exit_code not in ("", "0:0") and job.state == "COMPLETED":
        said += f" But one of its steps ended with {job.steps_exit_code}."
    elif job.state == "COMPLETED" and not record.get("status"):
        return Verdict(State.SUCCEEDED, said, [])
    if job.state == "UNKNOWN" and record.get("status") == 0:
        return Verdict(State.SUCCEEDED, f"{said} Its `ringup run` ended with status 0.", [])
    findings: list[RankFinding] = []
    if record.get("status"):
        said += f" Its `ringup run` ended with status {record['status']}. {record.get('last_words', '')}"
        findings = decode(list[RankFinding], record.get("findings", []))
    elif job.state not in _ENDED_BY_SLURM:
        paths = output_files.readable(job) or ([f"{records.folder_of(record['id'])}/output"] if record else [])
        if paths and (explained := explain_paths(paths)).anything_read:
            findings = [with_ranks(one, []) for one in explained.findings]
        elif not paths:
            said += f" {output_files.whereabouts(job)}"
    findings += [one for one in _of_the_state(job) if one.id not in (other.id for other in findings)]
    # A step that fails may be a monitor, which the job's end has killed.
    is_in_doubt = job.state == "COMPLETED" and not (record.get("status") or errors(findings))
    return Verdict(State.UNKNOWN if is_in_doubt else State.FAILED, said, findings)


def _without_a_look(job: SlurmJob) -> Verdict | None:
    if job.has_ended:
        return ended(job)
    if job.state == "PENDING":
        return pending(job)
    if job.state in ("SUSPENDED", "STOPPED"):
        return Verdict(State.SUSPENDED, f"Slurm's state is {job.state}.", [])
    if job.state != "RUNNING":
        return Verdict(State.UNKNOWN, f"Slurm's state is {job.state}. Ask again in a moment.", [])
    return None


def why(members: Cluster, job: SlurmJob, as_json: bool) -> int:
    user = own_account().pw_name
    is_roots_look = user == "root" and members.is_job_user()
    if job.user != user and not is_roots_look:
        raise NodeError(f"Job {job.id} belongs to {job.user}, and is {job.state}. Only that user and root can see why.")
    if verdict := _without_a_look(job):
        return tell(job.id, verdict, [], {}, as_json)
    steps = Steps(members, job)
    if job.user == user:
        remote.use(steps)
    looks, unseen = examine_slurm_job(job.number, list(steps.nodes))
    if not looks:
        where = "the nodes that answer" if unseen else "its nodes"
        return tell(job.id, Verdict(State.UNKNOWN, f"No rank runs on {where} just now.", []), [], unseen, as_json)
    judged = [(judge(dataclasses.replace(look, slurm_job=job.id)), look) for look in looks]
    # A small step beside the training, such as a monitor, must not speak for the job.
    verdict, look = max(judged, key=lambda pair: (pair[0].state is State.STILL, len(pair[1].ranks)))
    if len(looks) > 1:
        verdict = verdict._replace(remark=f"Of its {len(looks)} launches, this is {look.id}. {verdict.remark}")
    return tell(job.id, verdict, look.ranks, unseen, as_json)
