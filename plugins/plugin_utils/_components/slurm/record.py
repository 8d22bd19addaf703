"""What Slurm is to know of the members. Slurm ends a job whose node changes its shape, so such a change waits."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ....module_utils._base.codec import decode
from ....module_utils._survey.slurm_facts import Demand
from ..._diagnosis.findings import Finding, warning
from ..._plan.model import Node, Request
from ..._plan.platforms import release_of
from ..._plan.roster import Member, Roster
from ..gpu.present import gpu_ids
from .model import CLUSTER_NAME, Record, Shape

KEY = "slurm"
OWN_PARTITION = "main"
# The first that knows cgroup v2, and whose plugin takes the distribution's PMIx.
MODERN = (22, 5)
# The rest is for the system.
_FOR_JOBS = 0.95
# A new kernel reserves a little more or less.
_SAME_MEMORY = 0.02


def stored(stack: Mapping[str, Any]) -> Record | None:
    return decode(Record, stack[KEY]) if KEY in stack else None


def is_wanted(request: Request, earlier: Roster | None) -> bool:
    """Whether the cluster has our Slurm. Only `remove` ends that, since keys would open a way around it."""
    return bool((request.mode.applies and request.settings.slurm) or (earlier and KEY in earlier.stack))


def release(node: Node) -> str:
    """Such as 22.05: the one that the node has, or would get."""
    platform = release_of(node.survey.platform)
    version = node.survey.packages.get("slurm-client") or (platform.slurm if platform else "")
    return ".".join(version.split(":")[-1].split(".")[:2])


def is_at_least(name: str, oldest: tuple[int, int]) -> bool:
    return tuple(int(part) for part in name.split(".") if part.isdecimal()) >= oldest


def can_confine(node: Node) -> bool:
    cgroups = node.survey.slurm.machine.cgroups
    return cgroups == 1 or (cgroups == 2 and is_at_least(release(node), MODERN))


def demand(request: Request) -> Demand | None:
    return next(filter(None, (node.survey.slurm.demand for node in request.nodes)), None)


def _has_running_jobs(request: Request) -> bool:
    known = demand(request)
    return bool(known and known.running) or any(node.survey.slurm.runs_jobs for node in request.nodes)


def _measured(node: Node, before: Shape | None) -> Shape:
    machine = node.survey.slurm.machine
    memory = int(machine.memory_mib * _FOR_JOBS)
    if before and abs(memory - before.memory_mib) <= _SAME_MEMORY * memory:
        memory = before.memory_mib
    return Shape(machine.sockets, machine.cores_per_socket, machine.threads_per_core, memory, len(gpu_ids(node)))


def _shape(node: Node, before: Shape | None) -> Shape:
    must_wait = node.survey.slurm.runs_jobs and not node.settings.restart
    return before if before and must_wait else _measured(node, before)


def _settings_digest(request: Request) -> str:
    given = request.settings
    text = json.dumps([given.slurm_settings, given.slurm_partitions, given.health_interval])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _cluster_name(request: Request) -> str:
    given = (value for name, value in request.settings.slurm_settings.items() if name.lower() == "clustername")
    return (next(given, None) or CLUSTER_NAME).lower()


def make(request: Request, members: Sequence[Member], before: Record | None) -> Record:
    given, names = request.settings, [member.name for member in members]
    if before and not given.slurm:
        return replace(before, shapes={name: one for name, one in before.shapes.items() if name in names})
    shapes = dict(before.shapes) if before else {}
    shapes.update({node.name: _shape(node, shapes.get(node.name)) for node in request.nodes})
    confines = all(map(can_confine, request.nodes))
    if before and len(request.nodes) < len(members):
        confines = confines and before.confines
    if before and _has_running_jobs(request) and not given.restart:
        confines = before.confines
    return Record(
        head=request.members[0],
        shapes={name: shapes[name] for name in names if name in shapes},
        user=given.user,
        release=before.release if before and request.nodes[0].name != request.members[0] else release(request.nodes[0]),
        confines=confines,
        partitions=list(dict.fromkeys([OWN_PARTITION, *given.slurm_partitions])),
        settings_digest=_settings_digest(request),
        cluster_name=_cluster_name(request),
    )


def postponed(request: Request, record: Record) -> Iterator[Finding]:
    late = [
        node.name for node in request.nodes if _measured(node, record.shapes[node.name]) != record.shapes[node.name]
    ]
    if late:
        evidence = "Its CPUs, memory or GPUs have changed, but slurm.conf keeps the earlier ones while jobs run there."
        yield warning("restart-pending", late, evidence, "Run site when it is idle, or consent with ringup_restart.")
