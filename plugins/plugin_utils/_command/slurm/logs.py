"""`ringup logs` for a Slurm job."""

from __future__ import annotations

import contextlib
import shlex
import shutil
import subprocess
import sys
import time

from ....module_utils._base.errors import NodeError
from ....module_utils._schedulers.slurm import control, jobs
from ....module_utils._schedulers.slurm.jobs import SlurmJob
from .. import records
from ..cluster import Cluster, own_account
from ..terminal import say
from . import output_files
from .route import Steps

# The controller is asked after so many looks at the file.
_PAUSE, _LOOKS = 0.5, 10


def _goes_on(job: SlurmJob) -> bool:
    with contextlib.suppress(control.NoAnswerError):
        now = jobs.by_number(job.number)
        return bool(now and (now.is_running or now.state == "COMPLETING"))
    say("warning: Slurm's controller does not answer, so the job may go on.")
    return False


def _print(path: str, job: SlurmJob, follow: bool) -> None:
    with open(path, "rb") as source:

        def print_the_rest() -> None:
            shutil.copyfileobj(source, sys.stdout.buffer)
            sys.stdout.flush()

        while follow and _goes_on(job):
            for _ in range(_LOOKS):
                print_the_rest()
                time.sleep(_PAUSE)
        print_the_rest()


def _print_from_its_node(members: Cluster, job: SlurmJob, follow: bool) -> int:
    steps = Steps(members, job)
    host = steps.host_named(job.batch_host) or job.batch_host
    command = shlex.join([*(["tail", "-f", "-n", "+1"] if follow else ["cat"]), "--", job.stdout])
    status = subprocess.call([*steps.shell(host), host, command], stdin=subprocess.DEVNULL)
    # The job's end kills tail.
    return 0 if status == 0 or (follow and not _goes_on(job)) else 1


def logs(members: Cluster, job: SlurmJob, follow: bool) -> int:
    if job.user != own_account().pw_name:
        raise NodeError(f"Job {job.id} belongs to {job.user}, and so does its output.")
    if job.state == "PENDING":
        raise NodeError(f"Job {job.id} has not begun. `ringup why {job.id}` says what it waits for.")
    if job.stderr not in ("", job.stdout):
        say(f"Its standard error is in {job.stderr}.")
    if job.stdout in output_files.readable(job):
        _print(job.stdout, job, follow)
    elif record := output_files.record(job):
        _print(f"{records.folder_of(record['id'])}/output", job, follow)
    elif job.is_running and job.stdout:
        return _print_from_its_node(members, job, follow)
    else:
        raise NodeError(f"Job {job.id}: {output_files.whereabouts(job)}")
    return 0
