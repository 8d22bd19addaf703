#!/usr/bin/python3 -IS
"""Kill a job's processes on this node. Grid Engine runs it as the job's owner, in place of its own signal.

Written by ringup.cluster. That signal reaches only the process group of Open MPI's daemon, and each rank has its own.
All of a job's processes carry one extra group id.
"""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time


def _read(path: str) -> str:
    with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as source:
        return source.read()
    return ""


def members(group: str) -> list[int]:
    """The job's processes, except qrsh_starter, which must live to report how its task ended."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        status = dict(re.findall(r"(?m)^(Name|State|Groups):\s*(.*)", _read(f"/proc/{pid}/status")))
        if group in status.get("Groups", "").split() and status["Name"] != "qrsh_starter" and status["State"][0] != "Z":
            found.append(int(pid))
    return [pid for pid in found if pid not in (os.getpid(), os.getppid())]


def main() -> None:
    group, deadline = _read(f"{os.environ['SGE_JOB_SPOOL_DIR']}/addgrpid").strip(), time.monotonic() + 30
    while (left := members(group)) and time.monotonic() < deadline:
        for pid in left:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.1)


if __name__ == "__main__":
    main()
