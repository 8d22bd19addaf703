"""Run the task's module where its component has it run: on the host itself, or in a container."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        return self.module(self._task.action.rpartition(".")[2], self._task.args)
