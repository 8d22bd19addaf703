"""Make a node's keys, and hand their public halves to the plan."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        rotate = self.settings().rotate_keys
        if rotate and self.ringup.store.get("rotated", self.host):
            return {"changed": False}
        result = self.module("ringup.cluster.job_keys", {**self._task.args, "rotate": rotate})
        self.ringup.store.put("rotated", self.host, rotate)
        if "user_keys" in result and self.ringup.takes_part(self.host):
            self.ringup.record_keys(self.host, result["host_key"], result["user_keys"])
        return result
