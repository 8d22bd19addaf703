"""Getting one image onto every node, by building it once if need be, and running the job container from it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from ....module_utils._base.codec import decode
from ....module_utils._base.errors import done
from ....module_utils._components.container.engine import ARCHIVE
from ....module_utils._components.container.service import Service
from ....module_utils._survey.facts import Survey
from ....module_utils._transfer.cargo import Cargo
from ..._diagnosis.findings import by_value, warning
from ..._plan.build import make_plan
from ..._plan.model import NodePlan
from ..._run import transfers
from ..._run.planning import request_for
from ..._run.run import CONTAINER_IN_USE, MEMBERS, NODE_PLANS, PLAN, REMARKS, SURVEYS, Run
from ..._run.store import Table, Value
from ..._run.task import Result, Task
from . import plan as planning


@dataclass(frozen=True)
class _Image:
    name: str
    builder: str


@dataclass(frozen=True)
class _Outside:
    """The builder's own plan and survey, while those of the image stand in their place."""

    plan: NodePlan
    survey: Survey


_IMAGE = Value("image", _Image)
_IMAGE_IDS = Table("id of image", str)
_HOLDER = Value("holder of image", str)
_SAVED = Value("image saved", bool)
_OUTSIDE = Value("outside the build", _Outside)
CONTAINER_RUNS = Table("container runs", bool)


def _image(run: Run) -> _Image:
    def choose() -> _Image:
        plan, nodes = run[PLAN].need(), run.nodes()
        active = {name: node for name, node in plan.nodes.items() if run.takes_part(name)}
        builder = planning.builder(replace(plan, nodes=active), nodes)
        return _Image(planning.image(plan, nodes[builder]), builder)

    return run[_IMAGE].once(choose)


def _commonest_holder(run: Run) -> str:
    """The first member that has the commonest image of that name. Any other image is replaced by this one."""
    ids = run[_IMAGE_IDS].all()
    groups = by_value((host, ids[host]) for host in run[MEMBERS].need() if host in ids)
    return next((hosts[0] for hosts in groups.values()), "")


def _holder(run: Run) -> str:
    """Empty if no node has the image. Ask only once the build is over."""
    return run[_HOLDER].once(lambda: _commonest_holder(run))


def _lacks(run: Run, host: str) -> bool:
    return run[_IMAGE_IDS].get(host) != run[_IMAGE_IDS].get(_holder(run))


def _attend(task: Task, step: str, image: str, **options: Any) -> Result:
    return task.attend("container", "image", step=step, engine=task.settings().container, image=image, **options)


def retire(task: Task) -> Result:
    return task.call("container", step="retire", may_restart=task.settings().restart)


def prepare(task: Task) -> Result:
    engine, gpus = task.settings().container, bool(task.ringup[NODE_PLANS][task.host].gpus)
    if engine == "podman" and not gpus:
        return {}
    return task.call("container", step="prepare", engine=engine, gpus=gpus)


def look(task: Task) -> Result:
    found = task.call("container", step="look", engine=task.settings().container, image=_image(task.ringup).name)
    if found["id"]:
        task.ringup[_IMAGE_IDS].put(task.host, found["id"])
    return {}


def _enter_build(task: Task) -> Result:
    """From here on, the roles on this host work in the container that becomes the image."""
    run, nodes = task.ringup, task.ringup.nodes()
    _attend(task, "begin", planning.base(nodes[task.host]), is_own_release=not task.settings().container_base)
    run[CONTAINER_IN_USE].put(task.host, "build")
    told = task.survey()
    if "survey" not in told:
        return told
    inside = decode(Survey, told["survey"])
    # The planner has the node with most cores compile, and here that must be the builder.
    with_image = [
        replace(node, survey=replace(planning.with_image(node, inside), cores=int(node.name == task.host)))
        for node in nodes.values()
    ]
    plan = make_plan(request_for(run, with_image, run[MEMBERS].need()))
    run[_OUTSIDE].put(_Outside(run[NODE_PLANS][task.host], run[SURVEYS][task.host]))
    run[NODE_PLANS].put(task.host, plan.nodes[task.host])
    run[SURVEYS].put(task.host, planning.with_image(nodes[task.host], inside))
    return {"changed": True}


def begin(task: Task) -> Result:
    run, image = task.ringup, _image(task.ringup)
    if task.check_mode or task.host != image.builder or _commonest_holder(run):
        return {}
    if not task.settings().container_image:
        return _enter_build(task)
    run[_IMAGE_IDS].put(task.host, _attend(task, "pull", image.name)["id"])
    return {"changed": True}


def finish(task: Task) -> Result:
    run, outside = task.ringup, task.ringup[_OUTSIDE].need()
    run[CONTAINER_IN_USE].drop(task.host)
    run[NODE_PLANS].put(task.host, outside.plan)
    run[SURVEYS].put(task.host, outside.survey)
    run[_IMAGE_IDS].put(task.host, _attend(task, "finish", _image(run).name)["id"])
    return {"changed": True}


def save(task: Task) -> Result:
    run = task.ringup
    if not _holder(run) and not task.check_mode:
        # The builder's own failure is the one cause to report.
        return {"skipped": True, "msg": "The node that builds the image has failed."}
    if task.check_mode or task.host != _holder(run):
        return {}
    lacking = [host for host in task.batch if run.takes_part(host) and _lacks(run, host)]
    if lacking:
        saved, (folder, name) = _attend(task, "save", _image(run).name), os.path.split(ARCHIVE)
        transfer = transfers.Transfer(Cargo(folder, {name: saved["checksum"]}, {name: saved["size"]}), holder=task.host)
        run[_SAVED].put(True)
        for host in (task.host, *lacking):
            transfers.order(run, host, transfer)
    return {"changed": bool(lacking)}


def load(task: Task) -> Result:
    """Load the image where it is missing. The node that saved it only deletes the archive."""
    run = task.ringup
    if not run[_SAVED].exists():
        return {}
    lacks = _lacks(run, task.host)
    if lacks or task.host == _holder(run):
        _attend(task, "load" if lacks else "discard", _image(run).name)
    return {"changed": lacks}


def run_service(task: Task) -> Result:
    run, given, image = task.ringup, task.settings(), _image(task.ringup).name
    if not _holder(run):
        return done([f"build {image}"] if task.check_mode else [])
    node, limits = run[NODE_PLANS][task.host], run.changes(task.host).limits
    service = Service(
        engine=str(given.container),
        image=image,
        users=node.users,
        volumes=given.container_volumes,
        gpus=bool(node.gpus),
        nofile=limits.nofile,
        memlock_kib=limits.memlock_kib,
        may_restart=given.restart,
    )
    result = task.call("container", step="run", service=asdict(service))
    if result["pending"]:
        fix = "When no job runs in it, run site with ringup_restart=true."
        run[REMARKS].put(task.host, warning("restart-pending", [task.host], result["reason"], fix))
    run[CONTAINER_RUNS].put(task.host, not (task.check_mode and result["changed"]))
    return result


STEPS: dict[str, Callable[[Task], Result]] = {
    "retire": retire,
    "prepare": prepare,
    "look": look,
    "begin": begin,
    "finish": finish,
    "save": save,
    "load": load,
    "run": run_service,
}
