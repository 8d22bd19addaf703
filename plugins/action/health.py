"""Set up a node's own checks on its host, without a visit if the survey found them right."""

from __future__ import annotations

from dataclasses import asdict

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._components.health.plan import Health
from ..plugin_utils._run import file_sync
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        component, target = Health(), file_sync.target_of(self.ringup, self.host)
        plan = target.changes.health
        if plan is None or not file_sync.has_work(self.ringup, component, target):
            return {"changed": False}
        options = {
            "files": [asdict(entry) for entry in component.files(target)],
            "settings": asdict(plan.settings) if plan.settings else None,
            "timer": plan.has_timer,
        }
        result = self.module("health", options)
        for note in result.get("notes", []):
            self.warn(f"{self.host}: {note}")
        return result
