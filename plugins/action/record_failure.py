"""Turn a failed task into data for the report."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._checks.observations import Failure
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        self.ringup.record_failure(self.host, Failure.of(str(self._task.args["task"]), self._task.args["result"]))
        return {}
