"""Make the members' names resolve where the host has its job stack."""

from __future__ import annotations

from ..plugin_utils import deliveries
from ..plugin_utils.controller import Action, Result


class ActionModule(Action):
    def act(self) -> Result:
        members = deliveries.list_to_send(self.ringup, self.host, "names")
        return self.module("ringup.cluster.host_names", {"members": members})
