"""Run the task's module where the host has its job stack: on the host itself, or in a container."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        return self.module(self._task.action, self._task.args)
