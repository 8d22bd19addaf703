"""Jobs that the controller has forgotten: from the log of jobcomp/filetxt, or from the accounting database."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ..._base import paths
from . import control, host_lists
from .jobs import SlurmJob, id_of, moment

# The name and the working folder are free text.
_LOGGED = re.compile(r"(JobId=\d+ UserId=.*?) Name=(.*) (JobState=\w+ Partition=.*?) WorkDir=(.*) (ReservationName=.*)")
_COLUMNS = (
    "JobIDRaw",
    "JobID",
    "User",
    "State",
    "ExitCode",
    "DerivedExitCode",
    "Submit",
    "Start",
    "NodeList",
    "WorkDir",
)


def _default_output(folder: str, job_id: str) -> str:
    """Neither source names the output file, so this is where sbatch puts it unless it is told otherwise."""
    return f"{folder}/slurm-{job_id}.out"


def parse_logged(line: str) -> SlurmJob | None:
    parts = _LOGGED.match(line)
    if parts is None:
        return None
    found = control.fields(" ".join(parts.group(1, 3, 5)))
    return SlurmJob(
        number=found["JobId"],
        id=id_of(found),
        user=found["UserId"].partition("(")[0],
        state=found["JobState"],
        name=parts[2],
        exit_code=found.get("ExitCode", ""),
        steps_exit_code=found.get("DerivedExitCode", ""),
        submitted=moment(found.get("SubmitTime", "")),
        started=moment(found.get("StartTime", "")),
        nodes=host_lists.names(found.get("NodeList", "")),
        stdout=_default_output(parts[4], id_of(found)),
    )


def _lines_with(text: str) -> Iterator[str]:
    """Only the head has the log."""
    try:
        with open(paths.SLURM_JOB_LOG, encoding="utf-8", errors="replace") as log:
            yield from (line for line in log if text in line)
    except OSError:
        return


def _last_logged(text: str, is_wanted: Callable[[SlurmJob], bool]) -> SlurmJob | None:
    """A job that was requeued has a line for each run."""
    jobs = map(parse_logged, reversed(list(_lines_with(text))))
    return next((one for one in jobs if one and is_wanted(one)), None)


def parse_accounted(line: str) -> SlurmJob | None:
    """A line of `sacct --parsable2`, with `_COLUMNS`."""
    cells = line.split("|", len(_COLUMNS) - 1)
    if len(cells) < len(_COLUMNS):
        return None
    number, job_id, user, state, exit_code, steps_exit_code, submitted, started, nodes, folder = cells
    return SlurmJob(
        number=number,
        id=job_id,
        user=user,
        # As in CANCELLED by 1001.
        state=state.partition(" ")[0],
        exit_code=exit_code,
        steps_exit_code=steps_exit_code,
        submitted=moment(submitted),
        started=moment(started),
        nodes=host_lists.names(nodes),
        stdout=_default_output(folder, job_id),
    )


def _accounted(job_id: str) -> SlurmJob | None:
    """sacct fails where there is no database."""
    flags = ("--allocations", "--noheader", "--parsable2", f"--format={','.join(_COLUMNS)}", f"--jobs={job_id}")
    jobs = map(parse_accounted, reversed(control.call("sacct", *flags).stdout.splitlines()))
    return next((one for one in jobs if one and job_id in (one.number, one.id)), None)


def find(job_id: str) -> SlurmJob | None:
    # ArrayJobId and HetJobId end in the same word.
    number = re.split(r"[_+]", job_id)[0]
    return _last_logged(f"JobId={number} ", lambda one: job_id in (one.number, one.id)) or _accounted(job_id)


def latest_of(user: str) -> SlurmJob | None:
    return _last_logged(f" UserId={user}(", lambda one: one.user == user)
