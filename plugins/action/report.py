"""Diagnose, write the report, show it, and set the exit status."""

from __future__ import annotations

import os

from ansible import constants

from ..plugin_utils._ansible.action import Action, Result, display
from ..plugin_utils._diagnosis.precedence import diagnose
from ..plugin_utils._report.folder import save
from ..plugin_utils._report.model import make_report
from ..plugin_utils._report.terminal import summary

_COLOURS = {"pass": constants.COLOR_OK, "warn": constants.COLOR_CHANGED, "fail": constants.COLOR_ERROR}
_ROOT_NOTICE = "The job user is root, so root on one node is now root on all. ringup_user names another."


class ActionModule(Action):
    def act(self) -> Result:
        self.note_lost_hosts()
        seen, checking = self.ringup.observations(), self._task.check_mode
        report = make_report(seen, diagnose(seen, not checking))
        display.display(summary(report))
        first_run = any(not node.survey.roster_digest for node in seen.nodes.values())
        users = next(iter(seen.plan.nodes.values())).users if seen.plan else []
        if self.ringup.mode == "apply" and first_run and "root" in users:
            display.display(f"{_ROOT_NOTICE}\n\n")
        if checking:
            display.display("Check mode: nothing was launched, so nothing is proven.")
        else:
            folder = self.ringup.report_dir
            where = f" ({os.path.relpath(save(report, folder))})" if folder else ""
            display.display(f"Verdict: {report.verdict.upper()}{where}", color=_COLOURS[report.verdict])
        if report.verdict == "fail":
            return {"failed": True, "verdict": "fail", "msg": str(report.findings[0])}
        return {"verdict": report.verdict}
