"""Remove the collection's work from the hosts of the play, unless jobs run on any of them."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action, Result
from ..plugin_utils._components.frameworks.plan import example_files
from ..plugin_utils._diagnosis.findings import RefusedError, error, listing


class ActionModule(Action):
    def act(self) -> Result:
        step, given, store = self._task.args["step"], self.settings(), self.ringup.store
        options = {"step": step, "leaving": list(self.variables["ansible_play_hosts"])}
        if step == "look":
            result = self.answers()
            result = result if result.get("unreachable") else self.module("ringup.cluster.remove", options, 300)
            if result.get("jobs") and not given.restart:
                fix = "Let them end, or consent with ringup_restart."
                raise RefusedError([error("busy", [self.host], f"Jobs run there: {listing(result['jobs'], 3)}.", fix)])
            for fact in (name for name, holds in result.get("cell", {}).items() if holds):
                store.put("cell", fact, True)
            return result
        options["examples"] = [one["path"] for one in example_files()]
        options["packages"] = given.remove_packages
        options["cell"] = store.all("cell")
        return self.module("ringup.cluster.remove", options)
