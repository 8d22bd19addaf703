"""Looking at a running job on all its nodes at once."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from ....module_utils._base.codec import decode
from ....module_utils._checks.running_jobs.model import SECONDS, NcclLook, NodeLook
from ..._diagnosis.running import nccl
from ..._diagnosis.running.model import JobLook, job_looks
from .. import remote

_PATIENCE, _NCCL_PATIENCE = SECONDS + 4, 5
_STARTING_A_STEP = 6


def _with_nccl(job: JobLook) -> JobLook:
    asked = nccl.whom_to_ask(job)
    if asked is None:
        return job
    host, request = asked
    answers = remote.ask("look_at_nccl", {host: dataclasses.asdict(request)}, _NCCL_PATIENCE)
    return dataclasses.replace(job, nccl=decode(NcclLook, answers.told.get(host, {})))


def _silent(failed: Mapping[str, str]) -> list[str]:
    return [host for host, reason in failed.items() if remote.route().is_silent(host, reason)]


def still_silent(failed: Mapping[str, str]) -> list[str]:
    """A node that was only busy gets a second chance, which takes no longer than a look."""
    return _silent(remote.ask("is_up", {host: {} for host in _silent(failed)}, SECONDS - 0.8).failed)


def look_at(roots: Mapping[str, list[int] | None], silent: Sequence[str]) -> tuple[dict[str, NodeLook], dict[str, str]]:
    """Each node's look, and the reasons of those that gave none."""
    answers = remote.ask("look", {host: {"roots": own, "silent": silent} for host, own in roots.items()}, _PATIENCE)
    return {host: decode(NodeLook, told) for host, told in answers.told.items()}, answers.failed


def examine(job: str, roots: Mapping[str, list[int]], failed: Mapping[str, str]) -> tuple[JobLook, dict[str, str]]:
    """`roots` are the first processes of the job's parts. `failed`, and the second result, tell of the nodes unseen."""
    with ThreadPoolExecutor() as pool:
        silent = pool.submit(still_silent, failed)
        nodes, unseen = look_at(roots, _silent(failed))
    # Only this job's parts were looked at. Their launcher, which names it, may have gone since.
    found = max(job_looks(nodes, silent.result()), key=lambda one: len(one.ranks), default=JobLook(job, []))
    return _with_nccl(dataclasses.replace(found, id=job)), {**failed, **unseen}


def examine_slurm_job(number: str, hosts: Sequence[str]) -> tuple[list[JobLook], dict[str, str]]:
    """Each of its launches that has ranks, since a job may run several at once. And the nodes unseen."""
    # The look must know them, to see whether the job is connected to them.
    suspects = _silent(dict.fromkeys(hosts, ""))
    asked = {host: {"slurm_job": number, "silent": suspects} for host in hosts}
    answers = remote.ask("look", asked, _PATIENCE + _STARTING_A_STEP)
    nodes = {host: decode(NodeLook, told) for host, told in answers.told.items()}
    looks = job_looks(nodes, [host for host in suspects if host in answers.failed])
    return [_with_nccl(one) for one in looks if one.ranks], answers.failed
