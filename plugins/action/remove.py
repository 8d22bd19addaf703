"""Remove the collection's work from the hosts of the play, unless jobs run on any of them."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._components.frameworks.plan import example_files
from ..plugin_utils._diagnosis.findings import RefusedError, error, listing
from ..plugin_utils._run import pending_changes
from ..plugin_utils._run.store import Table
from ..plugin_utils._run.task import Result

# By the name of a field of `CellUse`: that it holds on some node.
_CELL_USE = Table("use of the cell", bool)


class ActionModule(Action):
    def act(self) -> Result:
        step, given, cell_use = self._task.args["step"], self.settings(), self.ringup[_CELL_USE]
        if step == "summary":
            self.say(pending_changes.summary(self.ringup))
            return {}
        options = {"step": step, "leaving": self.play_hosts}
        if step != "look":
            examples = [one["path"] for one in example_files()]
            more = {"examples": examples, "packages": given.remove_packages, "cell": cell_use.all()}
            result = self.module("remove", {**options, **more, "may_end_jobs": given.restart})
            for note in result.get("notes", []):
                self.warn(f"{self.host}: {note}")
            return result
        result = self.module("remove", options, 300, first=True)
        if result.get("jobs") and not given.restart:
            fix = "Let them end, or consent with ringup_restart."
            raise RefusedError([error("busy", [self.host], f"Jobs run there: {listing(result['jobs'], 3)}.", fix)])
        for fact, holds in result.get("cell", {}).items():
            if holds:
                cell_use.put(fact, True)
        return result
