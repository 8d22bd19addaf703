"""`ringup logs`."""

from __future__ import annotations

import sys
from typing import Any

from ....module_utils._base.errors import NodeError
from .. import records, remote
from ..cluster import Cluster
from . import node
from .jobs import latest, survey, tell_of_silent


def _piece(members: Cluster, job: str, start: int, follow: bool) -> Any:
    host = records.host_of(job)
    # In a shared home the record is here too, but only its own node knows whether the launcher lives.
    if host == members.here().hostname or (not follow and records.read(job)):
        return node.output(job, start, follow)
    if members.find(host) is None:
        return None
    answers = remote.ask("output", {host: {"job": job, "start": start, "wait": follow}})
    if answers.failed:
        raise NodeError(f"{host}, which holds the output of {job}: {answers.failed[host]}.")
    return answers.told[host]


def logs(members: Cluster, job: str | None, follow: bool) -> int:
    if job is None:
        answers = survey(members)
        tell_of_silent(answers)
        job = latest(answers.told, [])
    start = 0
    while (piece := _piece(members, job, start, follow)) is not None:
        sys.stdout.buffer.write(piece["text"].encode("latin-1"))
        sys.stdout.flush()
        start += len(piece["text"])
        if len(piece["text"]) < node.PIECE and not (follow and piece["is_running"]):
            return 0
    raise NodeError(f"No output of {job} is kept for you. That is done for your own latest jobs of `ringup run`.")
