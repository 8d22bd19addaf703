"""The systemd timer that runs the checks where our Slurm does not."""

from __future__ import annotations

import os

from ..._base import paths
from ..._base.commands import must, run


def _name() -> str:
    return os.path.basename(paths.HEALTH_TIMER)


def is_current() -> bool:
    """Whether it runs, with the file that is on disk."""
    if not os.path.exists(paths.HEALTH_TIMER):
        return False
    shown = run(["systemctl", "show", "--property=ActiveState,NeedDaemonReload", _name()]).stdout
    return set(shown.split()) == {"ActiveState=active", "NeedDaemonReload=no"}


def start() -> None:
    must(["systemctl", "daemon-reload"])
    must(["systemctl", "restart", _name()])


def stop() -> None:
    """A check that has begun goes on to its end, since it may be halfway through a drain."""
    run(["systemctl", "stop", _name()])


def forget() -> None:
    run(["systemctl", "daemon-reload"])
    run(["systemctl", "reset-failed", "ringup-health.*"])
