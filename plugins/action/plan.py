"""Make the plan from the surveys, unless it is made already."""

from __future__ import annotations

from ..plugin_utils._ansible.members import MembersAction
from ..plugin_utils._diagnosis.findings import RefusedError, error, merged
from ..plugin_utils._plan.mode import Mode
from ..plugin_utils._run.planning import REFUSALS, plan_run
from ..plugin_utils._run.run import FAILURES, PLAN, SURVEYS
from ..plugin_utils._run.store import Value
from ..plugin_utils._run.task import Result

_SAID_NO_GPU = Value("said no GPU", bool)


class ActionModule(MembersAction):
    def act(self) -> Result:
        run = self.ringup
        if run[PLAN].exists():
            return {"skipped": True, "msg": "The plan is made."}
        pattern, members = self.members()
        seen = {*run[SURVEYS].names(), *run[REFUSALS].names()}
        plan = plan_run(run, members, pattern, self.settings_of([name for name in members if name not in seen]))
        if plan is None:
            return {"msg": "No node could be surveyed."}
        later = set(self.play_hosts) - set(self.batch) - seen
        if unknown := sorted(later & set(plan.unknown) - set(run[FAILURES].names())):
            evidence = "They come in a later batch, and no node knows them yet."
            fix = "Before a play with serial, run ringup.cluster.ssh with tasks_from: keys on all nodes."
            raise RefusedError([error("stale", unknown, evidence, fix)])
        # A playbook of ours ends with all findings. In a user's own play, this is the only place for them.
        alone = run.mode is Mode.ROLE
        for finding in merged(plan.findings):
            if finding.id == "nofile" or (finding.severity != "info" and alone):
                self.warn(str(finding))
            elif finding.id == "no-gpu" and alone and not run[_SAID_NO_GPU].exists():
                self.say(str(finding))
                run[_SAID_NO_GPU].put(True)
        return {"nodes": len(plan.nodes)}
