"""Finding and ending the processes of one run, by the id that they all carry."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time

# Open MPI copies its own variables onto the command lines of ssh and of the remote daemons.
TAGS = ("OMPI_MCA_ringup_run_id", "PRTE_MCA_ringup_run_id")


def environment(run_id: str) -> dict[str, str]:
    return dict.fromkeys(TAGS, run_id)


def carries(text: bytes, run_id: str) -> bool:
    return bool(re.search(rb"""ringup_run_id[\0 ="']+""" + re.escape(run_id.encode()) + rb"(?![A-Za-z0-9])", text))


def processes(run_id: str) -> list[int]:
    found = []
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        for part in ("cmdline", "environ"):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/{part}", "rb") as source:
                if pid != os.getpid() and carries(source.read(), run_id):
                    found.append(pid)
                    break
    return found


def end(run_id: str) -> list[int]:
    """Kill this run's processes here, and those that they start meanwhile. Returns their ids."""
    ended: set[int] = set()
    deadline = time.monotonic() + 5
    while (found := processes(run_id)) and time.monotonic() < deadline:
        for pid in found:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
                ended.add(pid)
        time.sleep(0.05)
    return sorted(ended)
