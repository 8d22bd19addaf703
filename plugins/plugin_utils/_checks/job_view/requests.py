"""The options of the steps that the doctor adds to a proof, and that follow a proof which went wrong."""

from __future__ import annotations

import math
from typing import Any

from ....module_utils._checks.link_speed import conduct
from ....module_utils._launch.rank.libmpi import SONAME as LIBMPI
from ..._components.gpu.hardware import gpu_devices
from ..._diagnosis.precedence import diagnose, sound_nodes
from ..._run.run import Run
from ..observations import EVERY_PAIR_UP_TO
from .software import LIBCUDA, LIBNCCL, LIBVERBS


def is_due(run: Run) -> bool:
    def decide() -> bool:
        return any(one.severity == "error" or one.id == "bandwidth-fall" for one in diagnose(run.observations()))

    return bool(run.store.once("proof", "closer_look", decide))


def _share_out(run: Run) -> bool:
    """Each node is visited by one whose login to it has worked, and else by itself."""
    seen = run.observations()
    plan, given = seen.plan, seen.settings
    if plan is None:
        return False
    ways = {
        one.peer: (source, one.name)
        for source, probe in reversed(seen.probes.items())
        for one in probe.logins
        if one.name and source not in seen.failures
    }
    visits: dict[str, list[dict[str, Any]]] = {name: [] for name in plan.nodes}
    for name, node in plan.nodes.items():
        source, login = ways.get(name, (name, ""))
        libraries = [LIBMPI, *([LIBNCCL, LIBCUDA, LIBVERBS] if node.gpus else [])]
        visit = {"host": name, "login": login, "python": seen.nodes[name].survey.python, "libraries": libraries}
        visits[source] += [] if name in seen.failures else [{**visit, "itself": {node.hostname: node.address}}]
    folders, looked_up = (
        plan.proof.library_folders,
        list(plan.nodes.values())[:: math.ceil(len(plan.nodes) / EVERY_PAIR_UP_TO)],
    )
    questions = {
        "members": {node.hostname: node.address for node in looked_up},
        "prefix": folders[0].removesuffix("/lib") if folders else None,
        "pythons": ["python", *(f"python-{name}" for name in plan.proof.frameworks[1:])],
        "files": [*given.job_files, *filter(None, [given.nccl_tests])],
    }
    unprivileged = set(seen.unprivileged)
    for name, node in plan.nodes.items():
        share = {
            "gpu_slots": [device.slot for device in gpu_devices(seen.nodes[name].survey.pci)] if node.gpus else [],
            "visits": visits[name],
            "questions": questions,
            "user": None if name in unprivileged else plan.proof.user,
            "login_port": None if plan.proof.managed else node.ssh_port,
        }
        run.store.put("examine share", name, share)
    return True


def examine_options(run: Run, host: str) -> dict[str, Any]:
    run.store.once("proof", "examine shares", lambda: _share_out(run))
    return dict(run.store.get("examine share", host))


def _measured(run: Run) -> int:
    """Marks and counts the nodes whose links are measured. Those of a node at work are left alone, as its GPUs are."""

    def choose() -> int:
        seen = run.observations()
        busy = {host for host, state in seen.gpus.items() if any(gpu.busy for gpu in state.gpus)}
        busy |= {name for name, node in seen.nodes.items() if node.survey.gridengine.runs_jobs}
        names = [h for h in sound_nodes(seen, for_jobs=False) if h not in busy or seen.nodes[h].settings.test_busy_gpus]
        for name in names:
            run.store.put("measured", name, True)
        return len(names)

    return int(run.store.once("proof", "measured", choose))


def agent_options(run: Run, host: str, forks: int) -> dict[str, Any] | None:
    if (count := _measured(run)) < 2 or not run.store.get("measured", host):
        return None
    lifetime = conduct.SECONDS + 30 + 5 * math.ceil(count / forks)
    return {"run_id": run.id, "address": run.store.get("slice", host)["address"], "lifetime": lifetime}


def speeds_options(run: Run, host: str) -> dict[str, Any] | None:
    """The first node with an agent conducts them all."""

    def agents() -> list[list[Any]]:
        ports, members = run.store.all("agent"), run.store.get("run", "members")
        return [
            [name, run.store.get("slice", name)["address"], ports[name]["port"]] for name in members if name in ports
        ]

    conductor = run.store.once("proof", "conductor", lambda: next((one[0] for one in agents()), ""))
    return {"run_id": run.id, "agents": agents()} if host == conductor else None
