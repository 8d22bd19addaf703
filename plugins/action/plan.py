"""Make the plan from the surveys, unless it is made already."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action, Result, display
from ..plugin_utils._diagnosis.findings import RefusedError, error, merged


class ActionModule(Action):
    def act(self) -> Result:
        store = self.ringup.store
        if store.get("run", "plan"):
            return {"skipped": True, "msg": "The plan is made."}
        pattern, members = self.members()
        seen = {*store.names("survey"), *store.names("refusal")}
        later = set(self.variables["ansible_play_hosts"]) - set(self.variables["ansible_play_batch"]) - seen
        plan = self.ringup.make_plan(members, pattern, self.settings_of([name for name in members if name not in seen]))
        if plan is None:
            return {"msg": "No node could be surveyed."}
        if unknown := sorted(later & set(plan.unknown) - set(store.names("failure"))):
            fix = "Before a play with serial, run ringup.cluster.ssh with tasks_from: keys on all nodes."
            raise RefusedError(
                [error("stale", unknown, "They come in a later batch, and no node knows them yet.", fix)]
            )
        # A playbook of ours ends with all findings. In a user's own play, this is the only place for them.
        for finding in merged(plan.findings):
            if finding.id == "nofile" or (finding.severity != "info" and not self.ringup.purpose):
                display.warning(str(finding))
            elif finding.id == "no-gpu" and not self.ringup.purpose and store.get("run", "said_no_gpu") is None:
                display.display(str(finding))
                store.put("run", "said_no_gpu", True)
        return {"nodes": len(plan.nodes)}
