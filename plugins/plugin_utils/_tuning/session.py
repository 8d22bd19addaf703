"""The search as a step of a run: it follows the proof, and leaves its findings for the report."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from ...module_utils._checks.launches.steps import ALLREDUCE
from .._diagnosis.findings import Finding
from .._run.observing import observations
from .._run.run import REMARKS, Run
from . import account, files
from .search import search
from .target import Launcher, Meter, choose_target


def remark(run: Run, findings: Iterable[Finding]) -> None:
    for number, finding in enumerate(findings):
        run[REMARKS].put(f"tuning {number:03}", finding)


def tune(
    run: Run,
    launch: Launcher,
    confs: Mapping[str, files.Conf],
    say: Callable[[str], None],
    clock: Callable[[], float] = time.monotonic,
) -> None:
    """`confs` is each member's ringup_nccl_conf."""
    seen = observations(run)
    target = choose_target(seen)
    if isinstance(target, Finding):
        remark(run, [target])
        return
    options = next(asdict(one.options) for one in seen.asked(ALLREDUCE).values() if one.options.backend == "nccl")
    say(f"Searching for up to {seen.settings.tune_seconds} s.")
    outcome = search(target.knobs, Meter(target, options, launch), seen.settings.tune_seconds, clock)
    say("".join(f"\n{line}" for line in account.table(target, outcome)))
    folder = run.report_dir or Path(seen.settings.report_dir).expanduser().absolute()
    remark(run, account.findings(target, outcome, files.save(folder, target, outcome, confs)))
