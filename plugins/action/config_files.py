"""Write files where the host has its job stack, without a visit if the survey found them all right."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action, Result
from ..plugin_utils._run import file_sync


class ActionModule(Action):
    def act(self) -> Result:
        files = file_sync.files_to_send(self.ringup, self.host, self._task.args["files"])
        if not files:
            return {"changed": False, "changed_paths": []}
        return self.module("ringup.cluster.config_files", {"files": files})
