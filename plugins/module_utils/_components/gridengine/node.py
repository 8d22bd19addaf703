"""Grid Engine's packages and daemons on a node. A daemon that runs is never restarted."""

from __future__ import annotations

import contextlib
import math
import os
import resource
import time
from collections.abc import Sequence

from ..._base import files, paths
from ..._base.commands import must, run
from ..._base.errors import NodeError
from ..._platform.debian import apt
from ..._schedulers.gridengine.cell import Cell
from .. import config_files, guard
from ..config_files import Entry

_PROCESSES = {"master": "sge_qmaster", "exec": "sge_execd"}


def is_own_cell() -> bool:
    return bool(files.read_state(paths.GRIDENGINE_STATE, paths.GRIDENGINE_FORMAT).get("own_cell"))


def install(cell: Cell, master: str, packages: Sequence[str], makes_cell: bool, check_mode: bool) -> list[str]:
    lacking = apt.lacking(packages)
    if lacking and not check_mode:
        if makes_cell:
            guard.write_state(paths.GRIDENGINE_STATE, paths.GRIDENGINE_FORMAT, own_cell=True)
        answers = {
            "gridengineconfig": "boolean true",
            "gridenginecell": f"string {cell.name}",
            "gridenginemaster": f"string {master}",
        }
        must(
            ["debconf-set-selections"], stdin="".join(f"gridengine-common shared/{k} {v}\n" for k, v in answers.items())
        )
        apt.ensure(packages)
    return [f"install {', '.join(lacking)}"] if lacking else []


def start(daemon: str, check_mode: bool) -> list[str]:
    """Start the daemon `master` or `exec`, unless it runs."""
    if run(["pgrep", "-x", _PROCESSES[daemon]]).ok:
        return []
    if not check_mode:
        must(["systemctl", "daemon-reload"])
        must(["systemctl", "enable", f"gridengine-{daemon}"])
        # `start` would do nothing: systemd counts an init script as active even after its daemon has died.
        must(["systemctl", "restart", f"gridengine-{daemon}"], 300)
    return [f"start gridengine-{daemon}"]


def stop(daemon: str, check_mode: bool) -> list[str]:
    running = ["-x", _PROCESSES[daemon]]
    if not run(["pgrep", *running]).ok:
        return []
    if not check_mode:
        # For an init script, `disable --now` stops nothing; and the script cannot always find the master's process.
        run(["systemctl", "disable", f"gridengine-{daemon}"])
        run(["systemctl", "stop", f"gridengine-{daemon}"], 120)
        run(["pkill", *running])
        deadline = time.monotonic() + 60
        while run(["pgrep", *running]).ok:
            if time.monotonic() > deadline:
                raise NodeError(f"{_PROCESSES[daemon]} does not end. Kill it, and run again", finding="gridengine")
            time.sleep(0.5)
    return [f"stop gridengine-{daemon}"]


def raise_limits(nofile: int, memlock_kib: int | None, check_mode: bool) -> list[str]:
    """Raise the running sge_execd's limits, which jobs inherit. execd_params would multiply them by the slots."""
    memlock = resource.RLIM_INFINITY if memlock_kib is None else memlock_kib * 1024
    steps = []
    for pid in map(int, run(["pgrep", "-x", "sge_execd"]).stdout.split()):
        for kind, wanted in ((resource.RLIMIT_NOFILE, nofile), (resource.RLIMIT_MEMLOCK, memlock)):
            with contextlib.suppress(OSError):
                soft, hard = resource.prlimit(pid, kind)
                if max(soft, wanted, key=_size) != soft:
                    if not check_mode:
                        resource.prlimit(pid, kind, (wanted, max(hard, wanted, key=_size)))
                    steps = ["raise the limits of sge_execd"]
    return steps


def _size(limit: int) -> float:
    return math.inf if limit == resource.RLIM_INFINITY else limit


def check_submissions(cell: Cell, script: str, check_mode: bool) -> list[str]:
    """Install the submission verifier beside sge_request, so that hosts which share that folder find both."""
    entries = [
        Entry(cell.check, content=script, mode="0755", program=True),
        Entry(cell.requests, block=f"-jsv {cell.check}"),
    ]
    return [f"write {change.path}" for change in config_files.apply(entries, check_mode)]


def await_master(cell: Cell) -> None:
    deadline = time.monotonic() + 30
    while not cell.attempt("-sh").ok and time.monotonic() < deadline:
        time.sleep(0.5)
    cell.must("-sh")


def make_locks(check_mode: bool) -> list[str]:
    rules = files.peek(paths.GPU_LOCK_RULES)
    if all(os.path.exists(line.split()[1]) for line in rules.splitlines() if line[:1] in "df"):
        return []
    if not check_mode:
        must(["systemd-tmpfiles", "--create", paths.GPU_LOCK_RULES])
    return ["make the GPUs' locks"]
