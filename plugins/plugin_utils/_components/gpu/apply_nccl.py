"""Choosing one NCCL from what all GPU nodes are offered, and installing it."""

from __future__ import annotations

from ....module_utils._base.errors import NodeError, done
from ..._diagnosis.findings import RefusedError
from ..._run.planning import ROSTER
from ..._run.run import SURVEYS
from ..._run.store import Table, Value
from ..._run.task import Result, Task
from .model import GpuPlan
from .nccl import NcclChoice, NcclOffers, choose_nccl, wheel_name

_PACKAGES = Table("NCCL packages on offer", list[str])
_WHEELS = Table("NCCL wheels on offer", list[str])
# With batches, the first one chooses for all.
_CHOICE = Value("NCCL", NcclChoice)
_CHOSEN = {"skipped": True, "msg": "NCCL is chosen."}


def _plan(task: Task) -> GpuPlan:
    plan = task.ringup.changes(task.host).gpu
    if plan is None:
        raise NodeError("It has no GPU, and so gets no NCCL.")
    return plan


def _choice(task: Task) -> NcclChoice | None:
    """None while the lists that are known do not settle it."""
    run, plan = task.ringup, _plan(task)
    if chosen := run[_CHOICE].get():
        return chosen
    packages, wheels = run[_PACKAGES].all(), run[_WHEELS].all()
    offers = {
        host: NcclOffers(packages.get(host, []), wheels.get(host), run[SURVEYS][host].gpu.nccl or None)
        for host in packages or [task.host]
        if run.takes_part(host)
    }
    own_packages = run[ROSTER].need().stack["source"] == "distribution"
    pinned = task.settings().nccl_version
    try:
        return choose_nccl(plan.cuda, offers, pinned, distribution_packages=own_packages, last=plan.last_nccl)
    except RefusedError as refusal:
        raise NodeError(str(refusal), finding=refusal.findings[0].id) from None


def _run(task: Task, step: str, **options: str) -> Result:
    wheel, index_url = wheel_name(_plan(task).cuda), task.settings().pip_index_url
    return task.module("nccl", {"step": step, "wheel": wheel, "index_url": index_url, **options})


def _list(task: Task, step: str, table: Table[list[str]]) -> Result:
    result = _run(task, step)
    if "versions" in result:
        task.ringup[table].put(task.host, result["versions"])
    return result


def list_packages(task: Task) -> Result:
    if task.check_mode or _plan(task).nccl_settled:
        return dict(_CHOSEN)
    return _list(task, "list_packages", _PACKAGES)


def list_wheels(task: Task) -> Result:
    if task.check_mode or _plan(task).nccl_settled or _choice(task):
        return dict(_CHOSEN)
    return _list(task, "list_wheels", _WHEELS)


def install(task: Task) -> Result:
    if task.check_mode and not _plan(task).nccl_settled:
        # The choice needs the lists of a repository that check mode has not added.
        return done(["install NCCL"])
    choice = _choice(task)
    if choice is None:
        raise NodeError("Another node failed before it could list the NCCL that it is offered.")
    task.ringup[_CHOICE].put(choice)
    return _run(task, "install", kind=choice.kind, version=choice.version)


STEPS = {"list_packages": list_packages, "list_wheels": list_wheels, "install": install}
