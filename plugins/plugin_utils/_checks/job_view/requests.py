"""Who examines whom, and what is asked."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from ....module_utils._checks.job_view.steps import ExamineRequest
from ....module_utils._checks.mesh.steps import PROBE
from ....module_utils._launch.rank.libmpi import SONAME as LIBMPI
from ..._components.gpu.hardware import gpu_devices
from ..._plan.mode import Mode
from ..check import Context
from ..mesh.requests import EVERY_PAIR_UP_TO
from ..observations import StepRequest
from ..rdma.results import measured
from .software import LIBCUDA, LIBNCCL, LIBVERBS


def _visits(context: Context) -> dict[str, list[dict[str, Any]]]:
    """By visitor. Each node is visited by one whose login to it has worked, and else by itself."""
    seen = context.seen
    # A node that has fallen silent since would take the view of a sound one with it.
    lost = {*seen.failures, *measured(seen).silent}
    ways = {
        one.peer: (source, one.name)
        for source, probe in reversed(seen.of(PROBE).items())
        for one in probe.logins
        if one.name and source not in lost
    }
    visits: dict[str, list[dict[str, Any]]] = {name: [] for name in context.hosts}
    for name in context.hosts:
        node = context.plan.nodes[name]
        source, login = ways.get(name, (name, ""))
        libraries = [LIBMPI, LIBNCCL, LIBCUDA, LIBVERBS] if node.gpus else [LIBMPI]
        visit = {"host": name, "login": login, "python": seen.nodes[name].survey.python, "libraries": libraries}
        visits[source].append({**visit, "itself": {node.hostname: node.address}})
    return visits


def _questions(context: Context) -> dict[str, Any]:
    plan, given = context.plan, context.seen.settings
    looked_up = list(plan.nodes.values())[:: math.ceil(len(plan.nodes) / EVERY_PAIR_UP_TO)]
    folders = plan.proof.library_folders
    others = [f"python-{name}" for name in plan.proof.frameworks[1:]]
    if context.seen.mode is Mode.ACCEPT and not plan.proof.frameworks:
        others.append("python3")
    return {
        "members": {node.hostname: node.address for node in looked_up},
        "prefix": folders[0].removesuffix("/lib") if folders else None,
        "pythons": ["python", *others],
        "files": [*given.job_files, *filter(None, [given.nccl_tests])],
        "factor": given.deadline_factor,
    }


def examine_requests(context: Context) -> Iterator[StepRequest[ExamineRequest]]:
    seen, plan = context.seen, context.plan
    questions, unprivileged = _questions(context), set(seen.unprivileged)
    for name, visits in _visits(context).items():
        node = plan.nodes[name]
        request = ExamineRequest(
            gpu_slots=[device.slot for device in gpu_devices(seen.nodes[name].survey.pci)] if node.gpus else [],
            visits=visits,
            questions=questions,
            user=None if name in unprivileged else plan.proof.user,
            login_port=None if plan.proof.managed else node.ssh_port,
        )
        yield StepRequest(name, request, 120 + 4 * len(visits))
