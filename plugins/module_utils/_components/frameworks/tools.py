"""Running pip and the compiler from a background worker, whose own output is its log."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence

from ..._base.commands import SYSTEM_PATH, UNTRANSLATED, tail
from ..._base.errors import NodeError

_LONGEST = 4 * 3600
PYTHON = "/usr/bin/python3"


def logged(argv: Sequence[str], env: Mapping[str, str] | None = None) -> tuple[bool, str]:
    """Run a program with its output in the log. Returns whether it succeeded, and what it printed."""
    start = os.fstat(1).st_size
    environment = {**os.environ, "PATH": SYSTEM_PATH, **UNTRANSLATED, "PYTHONUNBUFFERED": "1", **(env or {})}
    process = subprocess.Popen(argv, env=environment, start_new_session=True)
    try:
        process.wait(_LONGEST)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        os.write(1, b"ERROR: it did not end in time\n")
    with open("/proc/self/fd/1", errors="replace") as log:
        log.seek(start)
        return process.returncode == 0, log.read()


def must_log(what: str, argv: Sequence[str], env: Mapping[str, str] | None = None) -> str:
    ok, output = logged(argv, env)
    if not ok:
        raise NodeError(f"{what}: {tail(output, 4)}")
    return output


def pip(python: str, *arguments: str) -> list[str]:
    return [
        python,
        "-m",
        "pip",
        "--disable-pip-version-check",
        "--no-input",
        "--no-cache-dir",
        *arguments,
    ]
