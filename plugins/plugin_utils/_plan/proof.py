"""How the cluster is to be tested."""

from __future__ import annotations

from collections.abc import Sequence

from .._components.gridengine import plan as gridengine
from .._components.slurm import record as slurm_record
from .._diagnosis.findings import Finding, by_value, warning
from .model import Node, Proof, Queue, Request, SlurmUse
from .network import ClusterNetwork, common_selector
from .roster import Roster, layout

_BUFFERS_PER_RANK = 4


def _proven_frameworks(request: Request, earlier: Roster | None) -> list[str]:
    """Those that were asked for. A run that only proves takes them from the roster, unless it is told."""
    if request.mode.applies or "frameworks" in request.settings.given:
        return request.settings.frameworks
    return list(earlier.stack.get("frameworks", [])) if earlier else []


def _has_horovod(request: Request, earlier: Roster | None) -> bool:
    if request.mode.applies or "horovod" in request.settings.given or not earlier:
        return request.settings.horovod
    return bool(earlier.stack.get("horovod", True))


def _queue(request: Request, installed: Roster | None) -> Queue | None:
    if not (installed and "gridengine" in installed.stack and request.settings.through_queue):
        return None
    root, cell = installed.stack["gridengine"]
    user = gridengine.submitter(request.nodes, installed.users)
    return Queue(root, cell, user, gridengine.slots(installed.members)) if user else None


def _slurm(request: Request, installed: Roster | None, user: str) -> SlurmUse | None:
    """A slurm.conf alone may be left over from a Slurm that is long gone."""
    given, ours = request.settings, slurm_record.stored(installed.stack) if installed else None
    if not given.through_queue or request.nodes[0].survey.image_path:
        return None
    if ours:
        return SlurmUse(given.user if "user" in given.given else ours.user, is_ours=True)
    is_alive = any(node.survey.slurm.node or node.survey.slurm.has_slurmd for node in request.nodes)
    return SlurmUse(user, is_ours=False) if is_alive else None


def in_the_way(nodes: Sequence[Node]) -> list[Finding]:
    """For a launch that goes through no scheduler."""
    fixes = {
        "Grid Engine": "Set ringup_gridengine and an ordinary ringup_user to test through the queue",
        "Slurm": "Test when they are idle, or leave ringup_through_queue unset to test through Slurm",
    }
    busy = (node for node in nodes if node.survey.runs_scheduled_jobs and not node.settings.test_busy_gpus)
    hosts = by_value((node.name, "Slurm" if node.survey.slurm.runs_jobs else "Grid Engine") for node in busy)
    return [
        warning(
            "busy",
            own,
            f"{name} runs jobs there, so nothing was launched.",
            f"{fixes[name]}, or ringup_test_busy_gpus.",
        )
        for name, own in hosts.items()
    ]


def plan_proof(
    request: Request, network: ClusterNetwork, now: Roster, earlier: Roster | None, joining: Sequence[str]
) -> Proof:
    applying, settings, nodes = request.mode.applies, request.settings, request.nodes
    managed = applying or bool(earlier and earlier.manages_ssh)
    installed = now if applying else earlier
    queue = _queue(request, installed)
    slurm = None if queue else _slurm(request, installed, now.users[0])
    if slurm and slurm.is_ours and installed and now.users[0] not in installed.users:
        # An ordinary user has no keys there, and tests as on someone else's Slurm.
        managed = False
    slots = {member.name: member.slots for member in now.members}
    room = min(node.survey.memory_available // (_BUFFERS_PER_RANK * slots[node.name]) for node in nodes)
    pythons = {node.survey.python for node in nodes}
    prefix = settings.mpi_prefix or (earlier.stack.get("mpi_prefix") if earlier and not applying else None)
    as_installed = installed and layout(now.members) == layout(installed.members) and now.users[0] in installed.users
    job_users = installed.users if installed and managed else []
    return Proof(
        user=now.users[0],
        managed=managed,
        whole=managed and bool(as_installed) and len(nodes) == len(now.members) and not joining,
        host_room=1 << max(20, room.bit_length() - 1),
        python=pythons.pop() if len(pythons) == 1 and nodes[0].survey.python.startswith("/usr/") else "python3",
        mpirun=f"{prefix}/bin/mpirun" if prefix and not managed else "mpirun",
        network=common_selector(nodes, network, now.members) if settings.network and not managed else None,
        library_folders=[f"{prefix}/lib", f"{prefix}/lib64"] if prefix else [],
        frameworks=_proven_frameworks(request, earlier),
        horovod=_has_horovod(request, earlier),
        queue=queue,
        slurm=slurm,
        other_users=[name for name in job_users if name != now.users[0]] if now.users[0] in job_users else [],
    )
