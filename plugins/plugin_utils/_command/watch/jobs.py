"""Asking all nodes for their jobs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ....module_utils._base.errors import NodeError
from ..._diagnosis.running.jobs import Job
from .. import remote
from ..cluster import Cluster
from ..terminal import by_text, say

# The wait is checked once a second, so a node that is down costs 4 s after the last answer.
_PATIENCE = 3.2


def survey(members: Cluster, with_gpus: bool = False) -> remote.Answers:
    return remote.ask("state", {node.hostname: {"with_gpus": with_gpus} for node in members.nodes}, _PATIENCE)


def tell_of_silent(answers: remote.Answers) -> None:
    for line in by_text([(host, f"{reason}.") for host, reason in answers.failed.items()]):
        say(f"warning: {line}")


def starts(states: Mapping[str, Any], running: list[Job]) -> dict[str, float]:
    """Of the user's jobs outside Slurm: those that are recorded, and those in `running`."""
    started = {one.id: one.started for one in running if not one.slurm_job}
    started.update((one["id"], one["started"]) for state in states.values() for one in state["records"])
    return started


def latest(states: Mapping[str, Any], running: list[Job]) -> str:
    started = starts(states, running)
    if not started:
        raise NodeError("You have no job. `ringup run COMMAND` starts one.")
    return max(started, key=started.__getitem__)
