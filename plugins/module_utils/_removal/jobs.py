"""Finding the running jobs that `remove` would end."""

from __future__ import annotations

import os

from .._base import files, paths
from .._base.commands import run
from .._base.ports import process_ids
from .._components.container import service
from .._components.container.engine import Engine

_LAUNCHERS = ("mpirun", "mpiexec", "orterun", "orted", "prterun", "prte", "prted", "sge_shepherd")


def _children(pid: str) -> list[str]:
    return run(["pgrep", "-P", pid]).stdout.split()


def _is_at_work(pid: str) -> bool:
    """Whether a login runs anything. An idle connection, as ControlPersist keeps, has only sshd's own processes."""
    if not files.peek(f"/proc/{pid}/comm").startswith("sshd") or "internal-sftp" in files.peek(f"/proc/{pid}/cmdline"):
        return os.path.exists(f"/proc/{pid}")
    return any(map(_is_at_work, _children(pid)))


def _logins() -> list[str]:
    sshd = files.peek(paths.SSHD_PID)
    return _children(sshd) if sshd.isdigit() else []


def end_idle_logins() -> None:
    """Close idle connections. They outlive the job sshd, and would let their user in after the keys have gone."""
    for pid in _logins():
        if not _is_at_work(pid):
            run(["kill", *_children(pid), pid])


def _is_launcher(name: str) -> bool:
    """A process has the name that it was started by, and Debian's have a suffix, as in `mpirun.openmpi`."""
    return name.partition(".")[0] in _LAUNCHERS


def running() -> list[str]:
    found = []
    for pid in process_ids():
        name = files.peek(f"/proc/{pid}/comm")
        if _is_launcher(name) or files.peek(f"/proc/{pid}/cmdline").startswith(paths.ENVIRONMENTS):
            found.append(f"{name} (pid {pid})")
    found += [f"a login at the job sshd (pid {pid})" for pid in _logins() if _is_at_work(pid)]
    engine = files.read_state(paths.CONTAINER_STATE, paths.CONTAINER_FORMAT).get("engine")
    if engine and service.is_busy(Engine(engine)):
        found.append("a login in the job container")
    return found
