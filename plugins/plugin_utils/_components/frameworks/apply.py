"""Getting each kind of node's wheels once, through the controller's cache, and installing them everywhere."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Any

from ....module_utils._base.errors import done
from ....module_utils._components.frameworks.recipe import Recipe
from ..._diagnosis.findings import listing
from ..._run import file_sync, transfers
from ..._run.cache import Cache, Wheels
from ..._run.run import CONTAINER_IN_USE, NODE_PLANS, SURVEYS, Run
from ..._run.store import Table
from ..._run.task import EndedError, Result, Task
from .model import FrameworkPlan, HorovodPlan
from .plan import activation_is_due
from .recipes import patches

# These three by the recipe's key.
WHEELS = Table("wheels", dict[str, str])
_BYTECODE = Table("bytecode", dict[str, str])
_DOWNLOADERS = Table("downloader", str)
# A host's new environments, by framework, as the module describes them.
_STAGED = Table("staged environments", dict[str, Any])
# By a batch's first host.
_LAGGING = Table("a node lags", bool)


def _plan(run: Run, host: str) -> HorovodPlan:
    return run.changes(host).horovod or HorovodPlan([], [], [])


def _needed(run: Run, host: str) -> list[FrameworkPlan]:
    return [one for one in _plan(run, host).frameworks if one.needed]


def _attend(task: Task, step: str, recipe: Recipe, **given: Any) -> Result:
    return task.attend("horovod", recipe.framework, step=step, recipe=asdict(recipe), **given)


def _fetch(task: Task, cache: Cache, recipe: Recipe, wheels: Wheels) -> None:
    for name, checksum in wheels.items():
        cache.add(name, checksum, partial(task.fetch, f"{recipe.work}/wheels/{name}"))


def _horovod(task: Task, cache: Cache, recipe: Recipe, wheels: Wheels) -> Wheels:
    key = recipe.horovod_key(wheels)
    horovod = cache.find(key)
    if horovod is None:
        task.call("packages", place="job", names=_plan(task.ringup, task.host).build_packages)
        horovod = dict(
            _attend(task, "compile", recipe, wheels=wheels, patches=patches(recipe.target["platform"]))["wheels"]
        )
        _fetch(task, cache, recipe, horovod)
        cache.save(key, horovod)
    return horovod


def _build(task: Task, one: FrameworkPlan) -> bool:
    """Returns whether the cache left anything to do."""
    run, recipe, cache = task.ringup, one.recipe, Cache(task.settings().cache_dir)
    wheels = cached = cache.find(recipe.key, one.pins)
    if wheels is None:
        wheels = dict(_attend(task, "download", recipe, pins=one.pins)["wheels"])
        horovod = _horovod(task, cache, recipe, wheels) if recipe.has_horovod else {}
        _fetch(task, cache, recipe, wheels)
        wheels.update(horovod)
        cache.save(recipe.key, wheels)
        if packed := dict(_attend(task, "bytecode", recipe, wheels=wheels)["wheels"]):
            _fetch(task, cache, recipe, packed)
            cache.save(recipe.bytecode_key(wheels), packed)
        run[_DOWNLOADERS].put(recipe.key, task.host)
    run[WHEELS].put(recipe.key, wheels)
    run[_BYTECODE].put(recipe.key, cache.find(recipe.bytecode_key(wheels)) or {})
    return cached is None


def _wheels(task: Task, one: FrameworkPlan) -> Wheels:
    """With their bytecode, which a bundle and an earlier release's cache lack."""
    wheels = task.ringup[WHEELS].get(one.recipe.key) or Cache(task.settings().cache_dir).find(one.recipe.key, one.pins)
    if wheels is None:
        # The builder's own failure sets the exit status, and is the one cause to report.
        raise EndedError({"skipped": True, "msg": "The node that builds for this one has failed."})
    return {**wheels, **(task.ringup[_BYTECODE].get(one.recipe.key) or {})}


def build(task: Task) -> Result:
    todo = [one for one in _plan(task.ringup, task.host).frameworks if one.builds]
    if not task.check_mode:
        todo = [one for one in todo if _build(task, one)]
    return done([f"{'build' if one.recipe.has_horovod else 'download'} {one.recipe.summary}" for one in todo])


def order(task: Task) -> Result:
    if task.check_mode:
        return {}
    run, cache = task.ringup, Cache(task.settings().cache_dir)
    for one in _needed(run, task.host):
        files = {name: (checksum, cache.path(checksum)) for name, checksum in _wheels(task, one).items()}
        holder = run[_DOWNLOADERS].get(one.recipe.key)
        transfers.order(run, task.host, transfers.from_controller(f"{one.recipe.work}/wheels", files, holder))
    return {}


def stage(task: Task) -> Result:
    todo, staged = _needed(task.ringup, task.host), task.ringup[_STAGED]
    if not task.check_mode:
        for one in todo:
            if one.damaged:
                task.say(f"{task.host}: {listing(one.damaged)} had been removed or changed by hand, and is put back.")
            environment = _attend(task, "stage", one.recipe, wheels=_wheels(task, one))["environment"]
            staged.put(task.host, {**(staged.get(task.host) or {}), one.recipe.framework: environment})
    return done(
        [f"install {listing(one.damaged)} again" if one.damaged else f"install {one.recipe.summary}" for one in todo]
    )


def _any_lagging(task: Task) -> bool:
    """Whether a node of this or an earlier batch has failed to stage its new environment."""
    run = task.ringup
    if task.host in run[CONTAINER_IN_USE]:
        return False
    later = set(task.play_hosts) - set(task.batch)
    hosts = set(run[NODE_PLANS].names()) - later
    return any(len(run[_STAGED].get(host) or {}) < len(_needed(run, host)) for host in hosts)


def activate(task: Task) -> Result:
    run = task.ringup
    if not activation_is_due(file_sync.target_of(run, task.host)):
        return {}
    staged = run[_STAGED].get(task.host) or {}
    if run[_LAGGING].once(task.batch[0], lambda: _any_lagging(task)):
        # The environments in use stay, so that the versions remain the same on all nodes.
        in_use = run[SURVEYS][task.host].environments
        staged = {name: one for name, one in staged.items() if name not in in_use}
    wanted = [one.recipe.framework for one in _plan(run, task.host).frameworks]
    return task.module("horovod", {"step": "activate", "staged": staged, "order": wanted})


STEPS = {"build": build, "order": order, "stage": stage, "activate": activate}
