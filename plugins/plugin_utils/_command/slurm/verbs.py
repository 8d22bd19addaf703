"""The verbs other than `run`, on a node that belongs to a Slurm."""

from __future__ import annotations

import argparse
from collections.abc import Mapping

from ....module_utils._base.errors import NodeError
from .. import remote
from ..cluster import Cluster
from .choice import chosen


def _copy(members: Cluster, given: argparse.Namespace, env: Mapping[str, str]) -> int | None:
    if "SLURM_JOB_ID" not in env:
        if members.is_job_user():
            return None
        raise NodeError(
            f"Only a job reaches other nodes here. Use `salloc --nodes=2 ringup {given.verb} PATH`, or "
            "`ringup run --push` in your job, or work in a shared folder."
        )
    from ..copy import copy_with
    from .grant import own_steps

    steps = own_steps(members, env)
    hosts = [node.hostname for node in members.named(given.nodes)] if given.nodes else list(steps.nodes)
    if outside := [host for host in hosts if host not in steps.nodes and host != members.here().hostname]:
        raise NodeError(f"{outside[0]} is no node of job {steps.job.id}. Leave it out of --nodes.")
    remote.use(steps)
    return copy_with([host for host in hosts if host != members.here().hostname], given)


def carry_out(members: Cluster, given: argparse.Namespace, env: Mapping[str, str]) -> int | None:
    """The exit status, or None for a job user's call that does not concern Slurm."""
    if given.verb in ("push", "pull"):
        return _copy(members, given, env)
    if given.verb == "ps":
        from ..watch.ps import ps_with_slurm

        return ps_with_slurm(members, given.json)
    job = chosen(members, given.verb, given.job)
    if job is None:
        return None
    if given.verb == "logs":
        from .logs import logs

        return logs(members, job, given.follow)
    if given.verb == "stop":
        from .stop import stop

        return stop(job)
    from .why import why

    return why(members, job, given.json)
