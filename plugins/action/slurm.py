"""Start Slurm's daemons on a node."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._run.planning import ROSTER
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        step, changes = self._task.args["step"], self.ringup.changes(self.host)
        plan = changes.slurm
        if plan is None or not {"node": True, "grow": plan.may_grow}.get(step, plan.is_controller):
            return {"skipped": True, "msg": "This step has nothing to do here."}
        options = {"step": step, "mpi_prefix": changes.mpi.launcher["prefix"]}
        if step == "release":
            staying = [member.hostname for member in self.ringup[ROSTER].need().members]
            options.update(staying=staying, partitions=plan.partitions, may_end_jobs=self.settings().restart)
        return self.module("slurm", {**options, "head": None if plan.is_controller else plan.controller})
