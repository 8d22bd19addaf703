"""Make the members' names resolve where the host has its job stack."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action, Result
from ..plugin_utils._run import file_sync


class ActionModule(Action):
    def act(self) -> Result:
        members = file_sync.list_to_send(self.ringup, self.host, "names")
        return self.module("ringup.cluster.host_names", {"members": members})
