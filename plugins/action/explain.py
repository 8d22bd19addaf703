"""Explain a log file on the controller, write the report, show it, and set the exit status."""

from __future__ import annotations

import os
import zlib
from pathlib import Path

from ansible import constants

from ..plugin_utils._ansible.action import Action, display
from ..plugin_utils._diagnosis.explain.causes import explain
from ..plugin_utils._diagnosis.explain.stream import file_chunks
from ..plugin_utils._diagnosis.findings import Finding, error
from ..plugin_utils._report.folder import save, set_aside
from ..plugin_utils._report.model import make_report
from ..plugin_utils._report.terminal import summary
from ..plugin_utils._run.task import Result


def _findings(log: str | None) -> list[Finding]:
    fix = "Name a log file on this machine with -e ringup_log=PATH."
    if not log:
        return [error("bad-variable", [], "ringup_log is not set.", fix)]
    path = Path(os.path.expanduser(log)).absolute()
    try:
        return explain(file_chunks(path))
    except (OSError, EOFError, zlib.error) as problem:
        return [error("bad-variable", [], f"Cannot read {path}: {getattr(problem, 'strerror', '') or problem}.", fix)]


class ActionModule(Action):
    tells_itself = True

    def act(self) -> Result:
        settings = self.settings()
        report = make_report(None, _findings(settings.log))
        display.display(summary(report) or "\nFound nothing wrong in the log. That proves nothing of the cluster.\n\n")
        folder = Path(settings.report_dir).expanduser().absolute()
        where = ""
        if not self.check_mode:
            set_aside(folder)
            where = f" ({os.path.relpath(save(report, folder))})"
        failed = report.verdict == "fail"
        colour = constants.COLOR_ERROR if failed else constants.COLOR_CHANGED
        display.display(f"Verdict: {report.verdict.upper()}{where}", color=colour)
        if failed:
            # In a user's own play, a `rescue` may want to read the first finding.
            in_our_playbook = self.variables.get("_ringup_explains")
            message = "The verdict is FAIL. The findings are above." if in_our_playbook else str(report.findings[0])
            return {"failed": True, "verdict": "fail", "msg": message}
        return {"verdict": report.verdict}
