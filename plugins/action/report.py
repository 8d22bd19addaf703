"""Diagnose, write the report, show it, and set the exit status."""

from __future__ import annotations

import os

from ansible import constants

from ..plugin_utils._ansible.action import Action, display
from ..plugin_utils._diagnosis.precedence import diagnose
from ..plugin_utils._plan.mode import Mode
from ..plugin_utils._report.folder import save
from ..plugin_utils._report.model import make_report
from ..plugin_utils._report.terminal import summary
from ..plugin_utils._run import after_proof, pending_changes
from ..plugin_utils._run.observing import observations
from ..plugin_utils._run.task import Result

_COLOURS = {"pass": constants.COLOR_OK, "warn": constants.COLOR_CHANGED, "fail": constants.COLOR_ERROR}
_ROOT_NOTICE = "The job user is root, so root on one node is now root on all. ringup_user names another."
_SLURM_NOTICE = "With Slurm, root on one node is root on all. No other user has keys for the job sshd."


class ActionModule(Action):
    tells_itself = True

    def act(self) -> Result:
        self.note_lost_hosts()
        seen, checking = observations(self.ringup), self.check_mode
        report = make_report(seen, diagnose(seen, not checking))
        display.display(summary(report))
        first_run = any(not node.survey.roster_digest for node in seen.nodes.values())
        users = next(iter(seen.plan.nodes.values())).users if seen.plan else []
        if seen.mode.applies and first_run and "root" in users:
            display.display(f"{_SLURM_NOTICE if seen.settings.slurm else _ROOT_NOTICE}\n\n")
        if checking:
            if seen.mode is Mode.SITE:
                display.display(pending_changes.summary(self.ringup))
            display.display("Check mode: nothing was launched, so nothing is proven.")
        else:
            folder = self.ringup.report_dir
            where = f" ({os.path.relpath(save(report, folder))})" if folder else ""
            display.display(f"Verdict: {report.verdict.upper()}{where}", color=_COLOURS[report.verdict])
        after_proof.end(self.ringup)
        if report.verdict == "fail":
            # In a user's own play, a `rescue` may want to read the first finding.
            message = (
                str(report.findings[0]) if seen.mode is Mode.ROLE else "The verdict is FAIL. The findings are above."
            )
            return {"failed": True, "verdict": "fail", "msg": message}
        return {"verdict": report.verdict}
