"""Whether something that listens where an X display would makes Open MPI hang on this node."""

from __future__ import annotations

import glob
import tempfile

from ..._base import ports
from ..._base.commands import run
from ..._launch.hwloc import DISPLAY_PORTS, WITHOUT_GL

_PATIENCE = 6


def holders() -> list[str]:
    found = [
        f"port {port} is held by {one.holder}"
        for port in DISPLAY_PORTS
        for one in (ports.listeners(port, "127.0.0.1") or ports.listeners(port, "::1"))[:1]
    ]
    return found + [f"{path} is an X server's socket" for path in sorted(glob.glob("/tmp/.X11-unix/X[0-9]"))]


def blocking(mpirun: str) -> list[str]:
    """What listens on the displays, if a local launch hangs with hwloc's GL plugin and works without it."""
    found = holders()
    if not found:
        return []
    launch = [mpirun, "--allow-run-as-root", "--host", "localhost", "-n", "1", "true"]
    # An mpirun that is killed leaves its session's folder behind.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        hangs = run(launch, _PATIENCE, env={"TMPDIR": folder}).timed_out
        return found if hangs and run(launch, _PATIENCE / 2, env={"TMPDIR": folder, **WITHOUT_GL}).ok else []
