"""Starting and stopping munged and Slurm's daemons. Jobs outlive a restart of any of them."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence

from ..._base.commands import must, run, tail
from ..._base.errors import NodeError

_PATIENCE = 120


def _properties(unit: str) -> dict[str, str]:
    wanted = "--property=ActiveState,UnitFileState,ExecMainStartTimestampMonotonic"
    lines = run(["systemctl", "show", wanted, unit]).stdout.splitlines()
    return {name: value for name, _, value in (line.partition("=") for line in lines)}


def is_active(unit: str) -> bool:
    return _properties(unit).get("ActiveState") == "active"


def is_current(unit: str, inputs: Sequence[str]) -> bool:
    """Whether it is enabled, and has started after the last change of those files."""
    found = _properties(unit)
    if (found.get("ActiveState"), found.get("UnitFileState")) != ("active", "enabled"):
        return False
    started = time.time() - time.monotonic() + int(found["ExecMainStartTimestampMonotonic"]) / 1e6
    return all(os.stat(path).st_mtime <= started for path in inputs if os.path.exists(path))


def failure(unit: str, what: str) -> NodeError:
    said = run(["journalctl", "--no-pager", "--quiet", "--output=cat", "--lines=40", f"--unit={unit}"]).stdout
    complaints = dict.fromkeys(line for line in said.splitlines() if "error" in line.lower() or "fatal" in line)
    words = tail("\n".join(complaints), 3) or "nothing"
    return NodeError(f"{unit} {what}. `journalctl -u {unit}` says: {words}", finding="slurm")


def enable(unit: str) -> None:
    must(["systemctl", "daemon-reload"], _PATIENCE)
    must(["systemctl", "enable", unit], _PATIENCE)


def restart(unit: str, works: Callable[[], bool], what: str) -> None:
    """`what` says how it is if `works` never holds. systemd calls it started before it has read its files."""
    enable(unit)
    run(["systemctl", "reset-failed", unit])
    run(["systemctl", "restart", unit], _PATIENCE)
    deadline = time.monotonic() + _PATIENCE
    while is_active(unit):
        if works():
            return
        if time.monotonic() > deadline:
            raise failure(unit, what)
        time.sleep(0.5)
    raise failure(unit, "does not start")


def stop(unit: str, check_mode: bool) -> list[str]:
    found = _properties(unit)
    if found.get("ActiveState") not in ("active", "activating") and found.get("UnitFileState") != "enabled":
        return []
    if not check_mode:
        must(["systemctl", "disable", "--now", unit], _PATIENCE)
        run(["systemctl", "reset-failed", unit])
    return [f"stop {unit}"]
