"""`ringup why`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ....module_utils._base.codec import decode
from ....module_utils._base.errors import NodeError
from ..._diagnosis.findings import errors
from ..._diagnosis.running.jobs import job_ids, jobs_in
from ..._diagnosis.running.model import Rank, RankFinding, State, Verdict
from ..._diagnosis.running.verdict import judge
from .. import records, remote
from ..cluster import Cluster, own_account
from ..terminal import printable, show_findings, show_json
from ..watch.jobs import latest, survey, tell_of_silent
from . import display
from .examination import examine


def _ended(members: Cluster, job: str, answers: remote.Answers) -> Verdict:
    host = records.host_of(job)
    # A shared home holds the record here too.
    holder = members.here().hostname if records.read(job) else host
    if holder in answers.failed:
        raise NodeError(f"No process of {job} runs. {host}, which holds its record: {answers.failed[host]}.")
    asked = remote.ask("record", {holder: {"job": job}} if holder in answers.told else {})
    if asked.failed:
        raise NodeError(f"{holder}, which holds the record of {job}: {asked.failed[holder]}.")
    record = asked.told.get(holder)
    if not record:
        raise NodeError(f"{job} does not run, and no record of it is kept for you. Give its log to `ringup explain`.")
    if record.get("status") == 0:
        return Verdict(State.SUCCEEDED, "", [])
    findings = decode(list[RankFinding], record["findings"])
    if "status" not in record:
        return Verdict(State.FAILED, f"Its launcher on {host} was killed, or that node went down.", findings)
    return Verdict(State.FAILED, f"It ended with status {record['status']}. {record.get('last_words', '')}", findings)


def _default(members: Cluster, answers: remote.Answers) -> str:
    """The user's latest job, unless that has ended well and another still runs."""
    running = [one for one in jobs_in(answers.told) if one.user == own_account().pw_name]
    job = latest(answers.told, running)
    if running and job not in (one.id for one in running) and _ended(members, job, answers).state is State.SUCCEEDED:
        return running[-1].id
    return job


def _show(job: str, verdict: Verdict, ranks: Sequence[Rank]) -> None:
    print(printable(f"Job {job}: {verdict.state.value}. {' '.join(verdict.remark.split())}".strip()))
    show_findings(verdict.findings)
    if ranks:
        print()
    for line in display.lines(ranks, with_stacks=verdict.state is not State.MOVING):
        print(line)


def tell(job: str, verdict: Verdict, ranks: Sequence[Rank], unseen: Mapping[str, str], as_json: bool) -> int:
    """Returns the exit status. `unseen` has the reasons of the nodes that were not looked at."""
    named = {host for finding in verdict.findings for host in finding.hosts}
    tell_of_silent(remote.Answers({}, {host: reason for host, reason in unseen.items() if host not in named}))
    if as_json:
        stacks = display.as_data(ranks)
        show_json(job=job, state=verdict.state, remark=verdict.remark, findings=verdict.findings, stacks=stacks)
    else:
        _show(job, verdict, ranks)
    return 1 if errors(verdict.findings) or verdict.state is State.FAILED else 0


def why(members: Cluster, job: str | None, as_json: bool) -> int:
    answers = survey(members)
    job = job or _default(members, answers)
    roots: dict[str, list[int]] = {}
    for (host, root), its_job in job_ids(answers.told).items():
        if its_job == job:
            roots.setdefault(host, []).append(root)
    if not roots:
        return tell(job, _ended(members, job, answers), [], {}, as_json)
    look, unseen = examine(job, roots, answers.failed)
    return tell(job, judge(look), look.ranks, unseen, as_json)
