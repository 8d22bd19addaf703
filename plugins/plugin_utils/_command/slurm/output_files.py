"""Where a Slurm job's output is, as seen from this node."""

from __future__ import annotations

import os
import shlex
from typing import Any

from ....module_utils._schedulers.slurm.jobs import SlurmJob
from .. import records
from ..cluster import own_hostname

# The controller's clock may be this many seconds ahead.
_SKEW = 5


def _is_its(path: str, job: SlurmJob) -> bool:
    """Where homes are not shared, this node may have an earlier job's file of that name."""
    return os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getmtime(path) >= job.started - _SKEW


def readable(job: SlurmJob) -> list[str]:
    return [path for path in dict.fromkeys((job.stdout, job.stderr)) if _is_its(path, job)]


def record(job: SlurmJob) -> dict[str, Any]:
    """Of its last `ringup run`. Numbers start anew with a new Slurm, and a requeued job keeps its own."""
    found = records.of_slurm_job(job.number)
    return found if found and found["started"] >= job.started - _SKEW else {}


def whereabouts(job: SlurmJob) -> str:
    """For a job whose output was not found."""
    if not job.stdout:
        return f"No output of it is on {own_hostname()}. That of srun and salloc goes to their terminal."
    said = f"Its output is not in {job.stdout} on {own_hostname()}."
    if not job.batch_host:
        return f"{said} sbatch writes it on the job's first node{''.join(f', {node}' for node in job.nodes[:1])}."
    return f"{said} `srun -w {job.batch_host} cat {shlex.quote(job.stdout)}` prints it from the node that wrote it."
