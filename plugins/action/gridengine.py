"""Set up Grid Engine on a node."""

from __future__ import annotations

from dataclasses import asdict

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._components.gridengine.plan import objects
from ..plugin_utils._components.role_files import render
from ..plugin_utils._run.planning import ROSTER
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        step, changes = self._task.args["step"], self.ringup.changes(self.host)
        plan = changes.gridengine
        if plan is None or (step == "configure" and not plan.configures):
            return {"skipped": True, "msg": "This step has nothing to do here."}
        options = {"step": step, "plan": asdict(plan)}
        if step == "configure":
            options["objects"] = objects(self.ringup[ROSTER].need().members)
        if step == "start":
            options["check"] = render("gridengine", "jsv.sh.j2", whole_node=plan.whole_node)
            options["mpi_prefix"] = changes.mpi.launcher["prefix"]
        return self.module("gridengine", options)
