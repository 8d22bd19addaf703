"""What is kept of a user's jobs, in that user's home on the node that launched them."""

from __future__ import annotations

import contextlib
import fcntl
import glob
import os
import re
import shutil
import time
from typing import Any, BinaryIO

from ...module_utils._base import files, paths
from ...module_utils._base.errors import NodeError
from .cluster import own_hostname, state_folder

# Of the ended jobs that one node launched. The latest stays, however large it is.
MOST_JOBS, MOST_BYTES = 50, 2**30
_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_ID = re.compile(r"([\w-]+)-(?:[a-z]{6}|\d+)", re.ASCII)


def new_id() -> str:
    """Letters, since a plain mpirun's id ends in its pid."""
    return f"{own_hostname()}-{''.join(_LETTERS[byte % len(_LETTERS)] for byte in os.urandom(6))}"


def host_of(job: str) -> str:
    parts = _ID.fullmatch(job)
    if parts is None:
        raise NodeError(f"{job!r} is no job's id. `ringup ps` lists the jobs.")
    return parts[1]


def folder_of(job: str) -> str:
    return f"{state_folder()}/jobs/{job}"


def is_running(job: str) -> bool:
    """The launcher holds a lock on the output for as long as it lives."""
    try:
        with open(f"{folder_of(job)}/output", "rb") as output:
            fcntl.flock(output, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        return False
    return False


def read(job: str) -> dict[str, Any]:
    """Empty if there is no such record, or it cannot be read."""
    with contextlib.suppress(NodeError, OSError):
        return files.read_state(f"{folder_of(job)}/job.json", paths.JOB_FORMAT)
    return {}


def launched_here() -> list[dict[str, Any]]:
    """The latest comes last."""
    pattern = f"{glob.escape(folder_of(own_hostname()))}-{'[a-z]' * 6}"
    found = (read(os.path.basename(folder)) for folder in glob.glob(pattern))
    return sorted(filter(None, found), key=lambda one: one["started"])


def of_slurm_job(number: str) -> dict[str, Any]:
    """Its latest, from any node that shares this home. Empty if there is none."""
    found = (read(os.path.basename(folder)) for folder in glob.glob(f"{glob.escape(folder_of(''))}*"))
    return max((one for one in found if one.get("slurm_job") == number), key=lambda one: one["started"], default={})


def prune() -> None:
    size = 0
    # By their ends, so that a job of many days outlasts the short ones beside it.
    by_end = sorted(launched_here(), key=lambda one: one.get("ended", one["started"]), reverse=True)
    for age, job in enumerate(one["id"] for one in by_end if not is_running(one["id"])):
        with contextlib.suppress(OSError):
            size += os.path.getsize(f"{folder_of(job)}/output")
        if age >= MOST_JOBS or (age and size > MOST_BYTES):
            shutil.rmtree(folder_of(job), ignore_errors=True)


class Record:
    """Only its user may read it, since a job's output and arguments may hold secrets."""

    def __init__(self, job: str, command: list[str], nodes: list[str], slurm_job: str | None = None) -> None:
        self._folder = folder_of(job)
        self._state = {"id": job, "command": command, "folder": os.getcwd(), "nodes": nodes, "started": time.time()}
        if slurm_job:
            self._state["slurm_job"] = slurm_job
        files.make_folders(self._folder, 0o700)
        self.output: BinaryIO = open(f"{self._folder}/output", "ab")  # noqa: SIM115
        # Some network file systems have no locks.
        with contextlib.suppress(OSError):
            fcntl.flock(self.output, fcntl.LOCK_EX)
        files.write_state(f"{self._folder}/job.json", paths.JOB_FORMAT, **self._state)

    def close(self, status: int, last_words: str, findings: list[dict[str, object]]) -> None:
        end = {"status": status, "ended": time.time(), "last_words": last_words, "findings": findings}
        with contextlib.suppress(OSError):
            files.write_state(f"{self._folder}/job.json", paths.JOB_FORMAT, **self._state, **end)
        with contextlib.suppress(OSError):
            self.output.close()
        prune()
