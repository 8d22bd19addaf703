"""`ringup ps`."""

from __future__ import annotations

import json
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..._diagnosis.findings import listing
from ..._diagnosis.running.jobs import Job, job_ids, jobs_in
from ..cluster import Cluster
from ..gpus import users_of
from ..remote import Answers
from ..terminal import say, table
from .jobs import survey

_LONGEST_COMMAND = 100
# As the JSON has them.
Rows = Sequence[Mapping[str, Any]]


def _age(seconds: float) -> str:
    minutes, seconds = divmod(max(0, int(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _listed(job: Job) -> dict[str, Any]:
    return {key: value for key, value in job._asdict().items() if key not in ("uri", "slurm_job")}


def _job_row(job: Mapping[str, Any], with_state: bool) -> list[str]:
    command = shlex.join(job["command"])
    if len(command) > _LONGEST_COMMAND:
        command = f"{command[:_LONGEST_COMMAND]}..."
    nodes, is_pending = job["nodes"], job["started"] is None
    # A job of Slurm's holds its nodes with or without ranks.
    hosts = listing([host for host, ranks in nodes.items() if ranks or job["launcher"] == "slurm"] or list(nodes))
    return [
        job["id"],
        job["user"],
        job["launcher"],
        *([job["state"]] if with_state else []),
        "" if is_pending else _age(time.time() - job["started"]),
        "?" if is_pending or None in nodes.values() else str(sum(nodes.values())),
        f"({job['reason']})" if is_pending and job["reason"] else hosts,
        command,
    ]


def _nodes(members: Cluster, answers: Answers, names: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    """`names` has Slurm's ids for the launches within its jobs."""
    ids = {part: names.get(job, job) for part, job in job_ids(answers.told).items()}
    for node in members.nodes:
        host = node.hostname
        state = answers.told.get(host, {"parts": [], "gpus": [], "gpu_fault": None})
        job_of = {pid: ids[host, part["root"]] for part in state["parts"] for pid in part["pids"]}
        gpus = [
            {**gpu, "processes": [{**one, "job": job_of.get(one["pid"])} for one in gpu["processes"]]}
            for gpu in state["gpus"]
        ]
        ranks = sum(len(part["ranks"]) for part in state["parts"])
        fault = answers.failed.get(host) or state["gpu_fault"]
        yield {
            "name": host,
            "up": host in answers.told,
            "slots": node.slots,
            "ranks": ranks,
            "gpus": gpus,
            "fault": fault,
        }


def _gpu_text(gpu: Mapping[str, Any]) -> str:
    jobs = [f"job {job}" for job in dict.fromkeys([gpu.get("job"), *(one["job"] for one in gpu["processes"])]) if job]
    # Slurm alone gives neither a name nor a use.
    use = [f"{gpu['used_mib'] or '?'} MiB", users_of(gpu)] if gpu["busy"] and gpu["name"] else []
    return f"{gpu['index']}: {', '.join(filter(None, [gpu['name'], *([*use, *jobs] or ['free'])]))}"


def _state(node: Mapping[str, Any]) -> str:
    if node.get("state") and node["reason"]:
        return f"{node['state']} ({node['reason']})"
    return str(node.get("state") or {True: "up", False: "down", None: "not in Slurm"}[node["up"]])


def _node_rows(node: Mapping[str, Any]) -> Iterator[list[str]]:
    if not node["up"]:
        yield [node["name"], _state(node), str(node["slots"]), "?", node["fault"] or ""]
        return
    first, *others = [_gpu_text(gpu) for gpu in node["gpus"]] or [node["fault"] or "none"]
    yield [node["name"], _state(node), str(node["slots"]), "?" if node["ranks"] is None else str(node["ranks"]), first]
    yield from (["", "", "", "", text] for text in others)


def _finding(node: Mapping[str, Any]) -> dict[str, Any]:
    fix = "Run ringup.cluster.doctor, which finds the cause."
    return {
        "id": "node-unreachable",
        "severity": "warning",
        "hosts": [node["name"]],
        "evidence": node["fault"],
        "fix": fix,
    }


def _show(jobs: Rows, nodes: Rows, more_findings: Rows, as_json: bool) -> int:
    if as_json:
        findings = [*(_finding(node) for node in nodes if node["up"] is False), *more_findings]
        print(json.dumps({"jobs": jobs, "nodes": nodes, "findings": findings}, indent=1))
        return 0
    with_state = any("state" in job for job in jobs)
    header = ["JOB", "USER", "LAUNCHER", *(["STATE"] if with_state else []), "TIME", "RANKS", "NODES", "COMMAND"]
    print(table([header, *(_job_row(job, with_state) for job in jobs)]) if jobs else "No job is running.", end="\n\n")
    print(table([["NODE", "STATE", "SLOTS", "RANKS", "GPUS"], *(row for node in nodes for row in _node_rows(node))]))
    return 0


def ps(members: Cluster, as_json: bool, more_findings: Rows = ()) -> int:
    answers = survey(members, with_gpus=True)
    jobs = [_listed(job) for job in jobs_in(answers.told)]
    return _show(jobs, list(_nodes(members, answers, {})), more_findings, as_json)


def ps_with_slurm(members: Cluster, as_json: bool) -> int:
    """Any user gets what Slurm knows. A job user also gets what the nodes show, and the jobs outside Slurm."""
    from ....module_utils._schedulers.slurm.control import NoAnswerError
    from ..slurm.overview import Overview

    try:
        slurm = Overview(members)
    except NoAnswerError as error:
        fix = "See `systemctl status slurmctld` on the controller, or run ringup.cluster.doctor."
        if not members.is_job_user():
            raise NoAnswerError(f"{error}. {fix}") from None
        say(f"warning: Slurm's queue is left out, since {error}.")
        return ps(
            members, as_json, [{"id": "slurm", "severity": "warning", "hosts": [], "evidence": str(error), "fix": fix}]
        )
    answers = survey(members, with_gpus=True) if members.is_job_user() else Answers({}, {})
    launches = jobs_in(answers.told)
    names = {one.id: slurm.ids[one.slurm_job] for one in launches if one.slurm_job and one.slurm_job in slurm.ids}
    direct = [{**_listed(one), "state": "running", "reason": None} for one in launches if one.id not in names]
    seen = {node["name"]: node for node in _nodes(members, answers, names)} if members.is_job_user() else {}
    nodes = [slurm.node(member, seen.get(member.hostname)) for member in members.nodes]
    return _show([*direct, *slurm.jobs(launches, list(answers.told))], nodes, list(slurm.findings(members)), as_json)
