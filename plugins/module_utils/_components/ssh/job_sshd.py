"""Starting the job sshd with the settings that are on disk. No running job ends."""

from __future__ import annotations

import contextlib
import os
import signal
import time

from ..._base import files, paths
from ..._base.commands import must
from ..._base.errors import NodeError
from .. import guard


def _restart_in_container() -> None:
    """End the sshd and wait: the container's first process starts it again."""
    with contextlib.suppress(ValueError, OSError):
        pid = int(files.peek(paths.SSHD_PID))
        guard.remove(paths.SSHD_PID)
        if paths.SSHD_CONFIG in files.peek(f"/proc/{pid}/cmdline"):
            os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + 20
    while not os.path.exists(paths.SSHD_PID):
        if time.monotonic() > deadline:
            raise NodeError("The job sshd does not start. See `journalctl -u ringup-container`.", finding="ssh-port")
        time.sleep(0.1)


def restart() -> None:
    if "RINGUP_CONTAINER" in os.environ:
        _restart_in_container()
    else:
        must(["systemctl", "enable", "ringup-sshd"])
        must(["systemctl", "daemon-reload"])
        must(["systemctl", "restart", "ringup-sshd"], 120)


def stop() -> None:
    must(["systemctl", "disable", "--now", "ringup-sshd"], 120)
