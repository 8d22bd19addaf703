"""Get each kind of node's wheels once, through the controller's cache, and install them everywhere."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Any

from ..module_utils._components.frameworks.recipe import Recipe
from ..plugin_utils._ansible.action import Result
from ..plugin_utils._ansible.long_running import EndedError, PatientAction
from ..plugin_utils._components.frameworks.recipes import patches
from ..plugin_utils._plan.model import FrameworkPlan, HorovodPlan
from ..plugin_utils._run import transfers
from ..plugin_utils._run.cache import Cache, Wheels
from ..plugin_utils._run.codec import decode


class ActionModule(PatientAction):
    def work(self, step: str) -> Result:
        node = self.ringup.store.get("slice", self.host)
        self.plan, self.cache = decode(HorovodPlan, node["changes"]["horovod"]), Cache(self.settings().cache_dir)
        if step == "activate":
            return self._activate()
        todo = [one for one in self.plan.frameworks if (one.builds if step == "build" else one.needed)]
        for one in [] if self._task.check_mode else todo:
            {"build": self._build, "order": self._order, "stage": self._stage}[step](one)
        wanted = "\n".join(f"{step} {one.recipe.candidates[0].requirement} with Horovod" for one in todo)
        return {} if step == "order" else {"changed": bool(todo), "diff": {"prepared": wanted}}

    def _attend(self, step: str, recipe: Recipe, **given: Any) -> Result:
        return self.attend("horovod", f"{recipe.framework}, {step}", step=step, recipe=asdict(recipe), **given)

    def _fetch(self, recipe: Recipe, wheels: Wheels) -> None:
        for name, checksum in wheels.items():
            self.cache.add(name, checksum, partial(self.fetch, f"{recipe.work}/wheels/{name}"))

    def _build(self, one: FrameworkPlan) -> None:
        recipe = one.recipe
        wheels = self.cache.find(recipe.key, one.pins)
        if wheels is None:
            wheels = dict(self._attend("download", recipe, pins=one.pins)["wheels"])
            key = recipe.horovod_key(wheels)
            horovod = self.cache.find(key)
            if horovod is None:
                self.call("packages", names=self.plan.build_packages)
                horovod = dict(self._attend("compile", recipe, wheels=wheels, patches=patches())["wheels"])
                self._fetch(recipe, horovod)
                self.cache.save(key, horovod)
            self._fetch(recipe, wheels)
            wheels.update(horovod)
            self.cache.save(recipe.key, wheels)
            self.ringup.store.put("downloader", recipe.key, self.host)
        self.ringup.store.put("wheels", recipe.key, wheels)

    def _wheels(self, one: FrameworkPlan) -> Wheels:
        wheels = self.ringup.store.get("wheels", one.recipe.key) or self.cache.find(one.recipe.key, one.pins)
        if wheels is None:
            # The builder's own failure sets the exit status, and is the one cause to report.
            raise EndedError({"skipped": True, "msg": "The node that builds for this one has failed."})
        return wheels

    def _order(self, one: FrameworkPlan) -> None:
        store, recipe = self.ringup.store, one.recipe
        files = {name: (checksum, self.cache.path(checksum)) for name, checksum in self._wheels(one).items()}
        holder = store.get("downloader", recipe.key)
        transfers.order(store, self.host, transfers.from_controller(f"{recipe.work}/wheels", files, holder))

    def _stage(self, one: FrameworkPlan) -> None:
        store, recipe, wheels = self.ringup.store, one.recipe, self._wheels(one)
        staged = self._attend("stage", recipe, wheels=wheels)["environment"]
        store.put("staged", self.host, {**store.get("staged", self.host, {}), recipe.framework: staged})

    def _any_lagging(self) -> bool:
        """Whether a node lacks a new environment that it should have by now. Those of a later batch should not."""
        store = self.ringup.store
        if self.ringup.place(self.host):
            return False
        later = set(self.variables["ansible_play_hosts"]) - set(self.variables["ansible_play_batch"])
        for host in set(store.names("slice")) - later:
            needed = [one for one in store.get("slice", host)["changes"]["horovod"]["frameworks"] if one["needed"]]
            if len(store.get("staged", host, {})) < len(needed):
                return True
        return False

    def _activate(self) -> Result:
        store = self.ringup.store
        staged = store.get("staged", self.host, {})
        if store.once("run", f"lagging from {self.variables['ansible_play_batch'][0]}", self._any_lagging):
            # The environments in use stay, so that the versions remain the same on all nodes.
            in_use = store.get("survey", self.host)["environments"]
            staged = {name: one for name, one in staged.items() if name not in in_use}
        order = [one.recipe.framework for one in self.plan.frameworks]
        return self.module("ringup.cluster.horovod", {"step": "activate", "staged": staged, "order": order})
