"""The cluster's jobs, put together from each node's part."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple


class Job(NamedTuple):
    id: str
    user: str
    launcher: str
    started: float
    # Each node that has a process of it, with the number of ranks there.
    nodes: dict[str, int]
    command: list[str]
    # What its daemons call their mpirun, or its ranks their master.
    uri: str | None
    # The number of the Slurm job that it runs in.
    slurm_job: str | None = None


def job_ids(states: Mapping[str, Any]) -> dict[tuple[str, int], str]:
    """By each part's host and first process. A job whose mpirun is not seen is named after its first daemon."""
    parts = [(host, part) for host, state in states.items() for part in state["parts"]]
    by_uri = {(part["user"], part["uri"]): part["id"] for _, part in parts if part["uri"] and part["id"]}
    return {
        (host, part["root"]): part["id"] or by_uri.setdefault((part["user"], part["uri"]), f"{host}-{part['root']}")
        for host, part in parts
    }


def jobs_in(states: Mapping[str, Any]) -> list[Job]:
    """The oldest comes first."""
    ids = job_ids(states)
    groups: dict[tuple[str, str], list[tuple[str, Any]]] = {}
    for host, state in states.items():
        for part in state["parts"]:
            groups.setdefault((ids[host, part["root"]], part["user"]), []).append((host, part))
    jobs = []
    for (job, user), group in groups.items():
        nodes: dict[str, int] = {}
        for host, part in group:
            nodes[host] = nodes.get(host, 0) + len(part["ranks"])
        parts = sorted((part for _, part in group), key=lambda part: not part["is_launched_here"])
        command: list[str] = next((part["command"] for part in parts if part["command"]), [])
        uri = next((part["uri"] for part in parts if part["uri"]), None)
        slurm_job = next(filter(None, (part.get("slurm_job") for part in parts)), None)
        jobs.append(Job(job, user, parts[0]["launcher"], parts[0]["started"], nodes, command, uri, slurm_job))
    return sorted(jobs, key=lambda one: one.started)
