"""Make the members' names resolve where the host has its job stack."""

from __future__ import annotations

from ..module_utils._components import member_lists
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._components.ssh.plan import names_are_due
from ..plugin_utils._run import file_sync
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        if not names_are_due(file_sync.target_of(self.ringup, self.host)):
            return {"changed": False}
        members = file_sync.list_to_send(self.ringup, self.host, member_lists.names)
        return self.module("host_names", {"members": members})
