"""Install packages with apt, without a visit to the node if the survey saw them all."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        installed = self.ringup.store.get("survey", self.host, {}).get("packages", {})
        missing = [name for name in self._task.args["names"] if name not in installed]
        if not missing:
            return {"changed": False}
        if self.ringup.place(self.host) == "job":
            return {
                "failed": True,
                "msg": f"The image lacks {', '.join(missing)}. Add that to it",
                "finding": "container",
            }
        return self.module("ringup.cluster.packages", {"names": missing})
