"""Make a node's keys, and hand their public halves to the plan."""

from __future__ import annotations

from dataclasses import replace

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._run.run import NODE_PLANS, SURVEYS
from ..plugin_utils._run.store import Table
from ..plugin_utils._run.task import Result

_ROTATED = Table("keys rotated", bool)


class ActionModule(Action):
    def act(self) -> Result:
        run = self.ringup
        if not run.changes(self.host).ssh.needs_keys:
            return {"changed": False}
        # A play with batches runs this twice, and a second rotation would cut off the earlier batches.
        rotate = self.settings().rotate_keys
        if rotate and self.host in run[_ROTATED]:
            return {"changed": False}
        result = self.module("job_keys", {"users": run[NODE_PLANS][self.host].users, "rotate": rotate})
        if rotate:
            run[_ROTATED].put(self.host, True)
        if "user_keys" in result:
            self._record(result["host_key"], result["user_keys"])
        return result

    def _record(self, host_key: str, user_keys: dict[str, str]) -> None:
        survey = self.ringup[SURVEYS][self.host]
        accounts = {user: replace(survey.accounts[user], public_key=key) for user, key in user_keys.items()}
        ssh = replace(survey.ssh, host_key=host_key, current=False)
        self.ringup.record_survey(self.host, replace(survey, ssh=ssh, accounts={**survey.accounts, **accounts}))
