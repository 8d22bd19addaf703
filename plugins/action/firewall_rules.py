"""Let the members through the firewall, and withdraw the rules of those that have left."""

from __future__ import annotations

from dataclasses import asdict

from ..module_utils._components import member_lists
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._components.firewall.plan import Firewall
from ..plugin_utils._run import file_sync
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        target = file_sync.target_of(self.ringup, self.host)
        if not Firewall().has_other_work(target):
            return {"skipped": True, "msg": "No rule needs a change."}
        members = file_sync.list_to_send(self.ringup, self.host, member_lists.addresses, "host")
        options = {**asdict(target.changes.firewall), "address": target.plan.address, "members": members}
        return self.module("firewall_rules", options)
