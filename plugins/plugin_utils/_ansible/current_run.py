"""The run that this Ansible process belongs to."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import constants, context

from .._checks.observations import Observations
from .._diagnosis.findings import RefusedError, error
from .._diagnosis.precedence import diagnose
from .._plan.mode import Mode
from .._report.folder import save, set_aside
from .._report.model import make_report
from .._run.run import FAILURES, Run
from .._run.store import Value
from .._settings.settings import Settings

_REFUSED = Value("late start refused", bool)


def current_run() -> Run:
    """Ansible makes this folder for each run, shares it with its workers, and removes it at the end."""
    return Run(Path(constants.DEFAULT_LOCAL_TMP) / "ringup")


def keeps_step(strategy: str) -> bool:
    """Whether all hosts finish a task before any starts the next, which the plan and the proof depend on."""
    return not strategy.endswith(("free", "host_pinned"))


def report_folder(name: object) -> Path:
    return Path(str(name or Settings().report_dir)).expanduser().absolute()


def refuse_late_start(variables: Mapping[str, Any], template: Callable[[Any], Any]) -> None:
    """Refuse a playbook of ours whose first task was skipped. The last report is replaced, lest its pass stand."""
    run = current_run()
    if "_ringup_playbook" not in variables or run.mode is not Mode.ROLE:
        return
    cause = "--start-at-task" if context.CLIARGS.get("start_at_task") else "Skipping the tag `always`"
    evidence = f"{cause} leaves out the survey and the plan, which every later task needs."
    refusal = RefusedError(
        [error("bad-variable", [], evidence, "Run it whole, which skips what is done, or use --tags.")]
    )

    def report() -> bool:
        folder = report_folder(template(variables.get("ringup_report_dir")))
        set_aside(folder)
        save(make_report(None, refusal.findings), folder)
        return True

    if variables["_ringup_playbook"] == "reports" and not variables.get("ansible_check_mode"):
        run[_REFUSED].once(report)
    raise refusal


def save_unfinished(run: Run) -> bool:
    """The report that stands if the run is cut short: not the last run's pass, and with the failures so far."""
    if run.report_dir is None:
        return False
    unfinished = error("not-proven", [], "The run did not reach its end.", "See Ansible's output.")
    failures = diagnose(Observations([], None, failures=run[FAILURES].all()))
    save(make_report(None, [unfinished, *failures]), run.report_dir)
    return True
