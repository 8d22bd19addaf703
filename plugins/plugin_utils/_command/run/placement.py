"""Where a job's ranks go, and how mpirun is told."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from ....module_utils._base import files, paths
from ....module_utils._base.errors import NodeError
from ..arguments import Order
from ..cluster import Cluster, own_hostname

if TYPE_CHECKING:
    from ..slurm.grant import Grant

# Slurm, Grid Engine, PBS, LSF and Flux, as in the wrapper of mpirun.
_SCHEDULERS = ("SLURM_JOB_ID", "SGE_TASK_ID", "PE_HOSTFILE", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID")


class Placement(NamedTuple):
    # The slots that the job takes, by host name. Empty where only a scheduler knows them.
    slots: dict[str, int]
    flags: list[str]
    # The words between mpirun's flags and the supervisor.
    wrapper: tuple[str, ...] = ()
    # Inside a job of Slurm's.
    grant: Grant | None = None


def in_scheduler(env: Mapping[str, str]) -> bool:
    return any(name in env for name in _SCHEDULERS)


def _first(ranks: int | None, slots: Mapping[str, int]) -> dict[str, int]:
    left, total = ranks or sum(slots.values()), sum(slots.values())
    if left > total:
        raise NodeError(
            f"{left} ranks do not fit into the {total} slots of these nodes. Lower -n, or set ringup_slots."
        )
    taken = {}
    for host, count in slots.items():
        if left > 0:
            taken[host] = min(count, left)
        left -= count
    return taken


def granted_by_grid_engine(pe_hostfile: str) -> dict[str, int]:
    slots: dict[str, int] = {}
    for name, count, *_ in map(str.split, pe_hostfile.splitlines()):
        host = name.partition(".")[0]
        slots[host] = slots.get(host, 0) + int(count)
    return slots


def _by_slurm(members: Cluster, order: Order, env: Mapping[str, str]) -> Placement:
    from ..slurm.grant import Grant

    grant = Grant(members, order, env)
    if (order.ranks or 0) > (granted := sum(grant.slots.values())):
        raise NodeError(f"Job {grant.job.id} has room for {granted} ranks. Lower -n, or ask Slurm for more --ntasks.")
    slots = _first(order.ranks, grant.slots)
    flags = ["--map-by", "ppr:1:node"] if order.per_node else ["--map-by", "slot", "-np", str(sum(slots.values()))]
    return Placement(slots, flags, grant=grant)


def _refuse_outside_a_job(members: Cluster, order: Order, env: Mapping[str, str]) -> None:
    from ..slurm import grant, presence

    if presence.has_slurm(members, env):
        raise grant.submit_instead(members, order)
    members.require_job_user()


def _by_scheduler(members: Cluster, order: Order, env: Mapping[str, str]) -> Placement:
    for flag, is_given in (("--nodes", order.nodes), ("--detach", order.detach)):
        if is_given:
            raise NodeError(f"Inside its job, the scheduler decides where and how long ranks run. Leave out {flag}.")
    if order.per_node and order.ranks:
        raise NodeError("Inside a scheduler's job, --per-node takes all that was granted. Leave out -n.")
    if "SLURM_JOB_ID" in env:
        return _by_slurm(members, order, env)
    granted = granted_by_grid_engine(files.peek(env.get("PE_HOSTFILE", "")))
    slots = _first(order.ranks, granted) if granted else {}
    if order.per_node:
        flags = ["--map-by", "ppr:1:node"]
    elif "SGE_TASK_ID" in env and not granted:
        # A job without a parallel environment has one slot, and mpirun would take every core.
        flags = ["-np", str(sum(_first(order.ranks, {"this node": 1}).values()))]
    else:
        ranks = order.ranks or sum(slots.values())
        flags = ["--map-by", "slot", *(["-np", str(ranks)] if ranks else [])]
    # Grid Engine counts GPUs but does not assign them.
    claims = "SGE_TASK_ID" in env and os.path.exists(paths.CUDA_WRAPPER)
    return Placement(slots, flags, (paths.CUDA_WRAPPER,) if claims else ())


def place(members: Cluster, order: Order, env: Mapping[str, str]) -> Placement:
    if in_scheduler(env):
        return _by_scheduler(members, order, env)
    if not members.is_job_user():
        _refuse_outside_a_job(members, order, env)
    # mpirun gives its own node the first ranks, wherever that stands in the list.
    nodes = sorted(members.named(order.nodes), key=lambda node: node.hostname.lower() != own_hostname().lower())
    slots = _first(order.ranks, {node.hostname: node.slots for node in nodes})
    if not slots:
        raise NodeError(f"{members.here().hostname}: {paths.HOSTFILE} lists no node. Run ringup.cluster.site.")
    started = dict.fromkeys(slots, 1) if order.per_node else slots
    hosts = ",".join(f"{host}:{count}" for host, count in started.items())
    return Placement(slots, ["--host", hosts, "--map-by", "slot", "-np", str(sum(started.values()))])
