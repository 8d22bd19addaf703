"""The search as a step of a run: it follows the proof, and leaves its findings for the report."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from .._checks.launches import requests as proof
from .._diagnosis.findings import Finding
from .._run.run import Run
from . import account, files
from .search import search
from .target import Launcher, Meter, choose_target


def remark(run: Run, findings: Iterable[Finding]) -> None:
    for number, finding in enumerate(findings):
        run.record_remark(f"tuning {number:03}", finding)


def tune(
    run: Run,
    launch: Launcher,
    confs: Mapping[str, files.Conf],
    say: Callable[[str], None],
    clock: Callable[[], float] = time.monotonic,
) -> None:
    """`confs` is each member's ringup_nccl_conf."""
    seen = run.observations()
    target = choose_target(seen)
    if isinstance(target, Finding):
        remark(run, [target])
        return
    options = {name: value for name, value in proof.launch_options(run, "nccl").items() if name != "head"}
    # A failed launch ends its ranks through the job SSH, which may be the very thing that broke.
    run.store.put("proof", "clean_up", True)
    say(f"Searching for up to {seen.settings.tune_seconds} s.")
    outcome = search(target.knobs, Meter(target, options, launch), seen.settings.tune_seconds, clock)
    say("".join(f"\n{line}" for line in account.table(target, outcome)))
    folder = run.report_dir or Path(seen.settings.report_dir).expanduser().absolute()
    remark(run, account.findings(target, outcome, files.save(folder, target, outcome, confs)))
