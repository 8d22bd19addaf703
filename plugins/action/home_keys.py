"""Keep the members' keys in the job users' homes, or withdraw them."""

from __future__ import annotations

from ..module_utils._components import member_lists
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._components.ssh.plan import homes_are_due
from ..plugin_utils._run import file_sync
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        run, target = self.ringup, file_sync.target_of(self.ringup, self.host)
        if not homes_are_due(target):
            return {"skipped": True, "msg": "No home needs a change."}
        options = {
            "key_files": target.changes.ssh.key_files,
            "writes_for": target.changes.ssh.writes_for,
            "blocks": file_sync.list_to_send(run, self.host, member_lists.authorized_keys, "host"),
            "members": file_sync.list_to_send(run, self.host, member_lists.addresses, "host"),
        }
        return self.module("home_keys", options)
