"""Turn a failed task into data for the report."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action, Result, failure_of


class ActionModule(Action):
    def act(self) -> Result:
        self.ringup.record_failure(self.host, failure_of(str(self._task.args["task"]), self._task.args["result"]))
        return {}
