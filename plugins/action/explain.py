"""Explain a log file on the controller, write the report, show it, and set the exit status."""

from __future__ import annotations

import os
import zlib
from pathlib import Path

from ansible import constants

from ..plugin_utils._ansible.action import Action, Result, display
from ..plugin_utils._diagnosis.explain.causes import explain
from ..plugin_utils._diagnosis.explain.stream import file_chunks
from ..plugin_utils._diagnosis.findings import Finding, error
from ..plugin_utils._report.folder import save, set_aside
from ..plugin_utils._report.model import make_report
from ..plugin_utils._report.terminal import summary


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
    def act(self) -> Result:
        settings = self.settings()
        report = make_report(None, _findings(settings.log))
        display.display(summary(report) or "\nFound nothing wrong in the log. That proves nothing of the cluster.\n\n")
        folder = Path(settings.report_dir).expanduser().absolute()
        if not self._task.check_mode:
            set_aside(folder)
        where = "" if self._task.check_mode else f" ({os.path.relpath(save(report, folder))})"
        failed = report.verdict == "fail"
        colour = constants.COLOR_ERROR if failed else constants.COLOR_CHANGED
        display.display(f"Verdict: {report.verdict.upper()}{where}", color=colour)
        if failed:
            return {"failed": True, "verdict": "fail", "msg": str(report.findings[0])}
        return {"verdict": report.verdict}
