"""`ringup stop` for a Slurm job."""

from __future__ import annotations

import re
import time

from ....module_utils._base.errors import NodeError
from ....module_utils._schedulers.slurm import control, jobs
from ....module_utils._schedulers.slurm.jobs import SlurmJob
from ..cluster import own_account
from ..terminal import say

# Slurm sends SIGKILL after KillWait, which is 30 s by default.
_SECONDS = 40


def stop(job: SlurmJob) -> int:
    if job.user != own_account().pw_name:
        raise NodeError(f"Job {job.id} belongs to {job.user}. Only that user stops it, or root with scancel.")
    if job.has_ended:
        say(f"{job.id} has ended already.")
        return 0
    # Its limit on running elements, as in 7_[1-9%2], is no part of an id.
    control.ask("scancel", re.sub(r"%\d+", "", job.id))
    deadline, pause = time.monotonic() + _SECONDS, 0.2
    while any(one.is_running or one.state == "COMPLETING" for one in _meant(job)):
        if time.monotonic() > deadline:
            say(f"{job.id} is cancelled, but Slurm is still ending its processes. `ringup ps` lists it until then.")
            return 1
        time.sleep(pause)
        pause = min(2 * pause, 2)
    say(f"Stopped {job.id}.")
    return 0


def _meant(job: SlurmJob) -> list[SlurmJob]:
    """The elements of an array that still waited have no processes, whatever its other elements do."""
    return [] if job.state == "PENDING" and "_" in job.id else jobs.known(job.id)
