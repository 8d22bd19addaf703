"""What a node answers about its jobs, and does to end one."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable
from typing import Any

from ....module_utils._base import process_tree
from ....module_utils._base.errors import NodeError
from ....module_utils._checks.running_jobs import processes
from ....module_utils._checks.running_jobs.processes import Process
from .. import records
from ..cluster import own_hostname
from ..gpus import gpus
from ..rank.supervisor import GRACE

# The launcher gives the ranks their time, and then still has to say its last words.
_WAIT_FOR_LAUNCHER = GRACE + 5
# The most bytes of output in one answer.
PIECE = 2**24


def state(with_gpus: bool) -> dict[str, Any]:
    direct = [one for one in records.launched_here() if "slurm_job" not in one]
    found: dict[str, Any] = {
        "parts": list(processes.parts(processes.processes(), own_hostname())),
        "records": [{"id": one["id"], "started": one["started"]} for one in direct[-1:]],
        "gpus": [],
        "gpu_fault": None,
    }
    try:
        found["gpus"] = gpus() if with_gpus else []
    except NodeError as error:
        found["gpu_fault"] = str(error)
    return found


class _Job:
    """Its processes are remembered, since an orphan no longer shows whose it was."""

    def __init__(self, job: str, uri: str | None, with_launcher: bool) -> None:
        self._id, self._uri, self._with_launcher = job, uri, with_launcher
        self._known: set[tuple[int, bytes]] = set()
        self.launchers: list[int] = []

    def _launcher(self, part: dict[str, Any], table: dict[int, Process]) -> int:
        parent = table.get(table[part["root"]].parent)
        is_ours = part["launcher"] == "ringup" and parent and any(word.endswith("ringup") for word in parent.words[:3])
        return parent.pid if parent and is_ours else int(part["root"])

    def left(self) -> list[int]:
        """Only this user's, even if that is root."""
        table = processes.processes()
        own = {pid for pid, one in table.items() if one.uid == os.getuid() and pid != os.getpid()}
        pids = set()
        for part in processes.parts(table, own_hostname()):
            if part["id"] == self._id or (self._uri and part["uri"] == self._uri):
                pids.update(part["pids"])
                if (
                    self._with_launcher
                    and part["is_launched_here"]
                    and (launcher := self._launcher(part, table)) in own
                ):
                    self.launchers.append(launcher)
        living = {(pid, fields[19]) for pid in own if (fields := process_tree.stat(pid))}
        self._known |= {one for one in living if one[0] in pids or one[0] in self.launchers}
        return [pid for pid, _ in living & self._known]

    def kill(self) -> list[int]:
        """Returns those that outlive it."""
        deadline = time.monotonic() + 3
        while (pids := self.left()) and time.monotonic() < deadline:
            process_tree.send(pids, signal.SIGKILL)
            time.sleep(0.05)
        return pids


def kill(job: str) -> list[int]:
    """For the launcher itself, after the job."""
    return _Job(job, None, with_launcher=False).kill()


def stop(job: str, uri: str | None) -> list[int]:
    """All nodes do this at once. The launcher ends the job in order, and each node then kills what that left."""
    ours, deadline = _Job(job, uri, with_launcher=True), time.monotonic() + _WAIT_FOR_LAUNCHER
    ours.left()
    process_tree.send(ours.launchers, signal.SIGTERM, signal.SIGCONT)
    while ours.left() and time.monotonic() < deadline:
        time.sleep(0.2)
    return ours.kill()


def output(job: str, start: int, wait: bool) -> dict[str, Any] | None:
    """The next piece of a job's output. With `wait`, it comes once there is one, or the job has ended."""
    if not records.read(job):
        return None
    # Asked before the read, so that no last line is missed.
    is_running, deadline = records.is_running(job), time.monotonic() + 30
    path = f"{records.folder_of(job)}/output"
    while wait and is_running and os.path.getsize(path) <= start and time.monotonic() < deadline:
        time.sleep(0.2)
        is_running = records.is_running(job)
    with open(path, "rb") as source:
        source.seek(start)
        # Latin-1 gives each byte a character, so the bytes arrive as they are.
        return {"text": source.read(PIECE).decode("latin-1"), "is_running": is_running}


ANSWERS: dict[str, Callable[..., Any]] = {
    "is_up": lambda: True,
    "has_record": lambda job: bool(records.read(job)),
    "state": state,
    "kill": kill,
    "stop": stop,
    "output": output,
}
