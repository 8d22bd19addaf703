"""What Slurm adds to `ringup ps`, in the forms of its JSON."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ....module_utils._schedulers.slurm import control, jobs
from ....module_utils._schedulers.slurm.jobs import SlurmJob
from ....module_utils._survey.slurm_facts import SlurmNode
from ..._diagnosis.running.jobs import Job
from ..cluster import Cluster, Node
from .route import host_of


def _is_up(node: SlurmNode) -> bool:
    return not {"DOWN", "NOT_RESPONDING", "FUTURE"} & set(node.states)


class Overview:
    def __init__(self, members: Cluster) -> None:
        self._jobs = [one for one in jobs.known() if not one.has_ended]
        self._nodes = {host_of(members, node): node for node in control.nodes()}
        self._hosts = {node.name: host for host, node in self._nodes.items()}
        self.ids = {one.number: one.id for one in self._jobs}

    def _job(self, job: SlurmJob, launches: Sequence[Job], seen: Sequence[str]) -> dict[str, Any]:
        hosts = [self._hosts.get(name, name) for name in job.nodes]
        commands = (one.command for one in launches if one.command)
        return {
            "id": job.id,
            "user": job.user,
            "launcher": "slurm",
            "started": None if job.state == "PENDING" else job.started,
            "nodes": {
                host: sum(one.nodes.get(host, 0) for one in launches) if host in seen else None for host in hosts
            },
            "command": next(commands, [job.command or job.name]),
            "state": job.state.lower(),
            "reason": job.reason.replace("_", " ") or None,
        }

    def jobs(self, launches: Sequence[Job], seen: Sequence[str]) -> list[dict[str, Any]]:
        """`launches` were found among the processes of the hosts that were `seen`. Pending jobs come last."""
        in_order = sorted(self._jobs, key=lambda one: (one.state == "PENDING", one.submitted, int(one.number)))
        return [self._job(job, [one for one in launches if one.slurm_job == job.number], seen) for job in in_order]

    def _gpus(self, node: SlurmNode, measured: list[dict[str, Any]]) -> list[dict[str, Any]]:
        holders = {index: job.id for job in self._jobs for index in job.gpu_indices(node.name)}
        if measured:
            # Slurm's numbers are not nvidia-smi's where it has only some of the GPUs, or parts of them.
            are_same = len(measured) == node.gpus
            return [{**gpu, "job": holders.get(gpu["index"]) if are_same else None} for gpu in measured]
        unknown: dict[str, Any] = {"uuid": None, "name": None, "used_mib": None, "processes": []}
        return [{"index": at, **unknown, "busy": at in holders, "job": holders.get(at)} for at in range(node.gpus)]

    def node(self, member: Node, seen: Mapping[str, Any] | None) -> dict[str, Any]:
        """`seen` is what a login has shown of it."""
        node = self._nodes.get(member.hostname)
        if seen is None:
            is_up = None if node is None else _is_up(node)
            fault = f"Slurm says: {node.reason or 'not responding'}" if node and not is_up else None
            seen = {"name": member.hostname, "up": is_up, "slots": member.slots, "ranks": None, "gpus": []}
            seen = {**seen, "fault": fault}
        if node is None:
            return {**seen, "state": None, "reason": None}
        state = "+".join(node.states).lower()
        return {**seen, "gpus": self._gpus(node, seen["gpus"]), "state": state, "reason": node.reason or None}

    def findings(self, members: Cluster) -> Iterator[dict[str, Any]]:
        for member in members.nodes:
            if (node := self._nodes.get(member.hostname)) and node.is_out_of_service and _is_up(node):
                yield {
                    "id": "drained",
                    "severity": "warning",
                    "hosts": [member.hostname],
                    "evidence": f"Slurm starts no job there: {node.reason or '+'.join(node.states)}",
                    "fix": f"Once it is mended, root runs `scontrol update NodeName={node.name} State=RESUME`.",
                }
