"""Run one of Ansible's own actions under the deadline that ours have."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        name, options = self._task.args["action"], self._task.args["options"]
        task = self._task.copy()
        task.action, task.args = name, options
        action = self._shared_loader_obj.action_loader.get(
            name,
            task=task,
            connection=self._connection,
            play_context=self._play_context,
            loader=self._loader,
            templar=self._templar,
            shared_loader_obj=self._shared_loader_obj,
        )
        return self.attempt(lambda: action.run(task_vars=self.variables), None)
