"""Start the job sshd if it is older than its files, or stop it where the site's sshd takes over."""

from __future__ import annotations

from ..module_utils._base import paths
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        plan = self.ringup.changes(self.host).ssh
        if plan.retire_sshd:
            return {"done": ["stop the job sshd"], **self.module("job_sshd", {"state": "stopped"})}
        has_new_files = {paths.SSHD_CONFIG, paths.SSHD_UNIT} & set(self._task.args.get("written", []))
        if plan.own_sshd and (plan.needs_restart or has_new_files):
            return {"done": ["start the job sshd anew"], **self.module("job_sshd", {})}
        return {"changed": False}
