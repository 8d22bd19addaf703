"""The options of the launches, which depend on how the steps before them went."""

from __future__ import annotations

from typing import Any

from ....module_utils._base import paths
from ..._diagnosis.precedence import before_launch, sound_nodes
from ..._plan.model import Node, Plan
from ..._run.run import Run
from ..gpu_state import ready
from ..job_view.software import has_only_pythons_nccl, uses_another_mpi
from ..launch_trial.findings import stopping_faults
from ..mesh.findings import link_findings
from ..observations import Observations
from .scaling import rank_counts

# The network has been measured before. This sweep is to show that Horovod drives it.
_HOROVOD_BYTES = 16 * 2**20
# The doctor measures the links apart, and must answer soon however slow they are.
_DOCTOR_BYTES = 16 * 2**20


def _sizes(seen: Observations, plan: Plan, backend: str, benchmark: bool) -> dict[str, int]:
    given = seen.settings
    if backend == "training":
        return {"timeout": given.benchmark_timeout}
    if backend.startswith("horovod"):
        return {"max_bytes": min(given.max_bytes, _HOROVOD_BYTES), "timeout": given.timeout}
    # Where there are GPUs, the long sweep is for them.
    long = benchmark and (backend != "mpi" or not plan.has_gpus)
    most = given.benchmark_max_bytes if long else given.max_bytes
    most = min(most, _DOCTOR_BYTES) if seen.doctor and "max_bytes" not in given.given else most
    return {
        # The GPUs' ranks find their own room.
        "max_bytes": min(most, plan.proof.host_room) if backend == "mpi" else most,
        "timeout": given.benchmark_timeout if long else given.timeout,
        "step": 2 if long else 16,
        # nccl-tests times 20 passes.
        "repeats": 0 if backend == "mpi" else 20 if long else 5,
    }


def _framework(backend: str) -> str:
    return "pytorch" if backend == "training" else backend.partition("horovod-")[2]


def _python(head: Node, framework: str) -> str:
    """A ready image may have a Horovod of its own."""
    theirs = head.survey.image_path and framework not in head.survey.environments
    return "python3" if theirs else f"{paths.JOB_BIN}/python-{framework}"


def _launched_nodes(run: Run) -> list[str]:
    """The first launches. A proof takes all nodes or none; the doctor takes those that it has found sound."""

    def choose() -> list[str]:
        seen = run.observations()
        if seen.plan is None or seen.unprivileged:
            return []
        if not seen.doctor:
            return [] if before_launch(seen) or stopping_faults(seen, seen.plan) else list(seen.plan.nodes)
        names = [] if uses_another_mpi(seen, seen.plan) else sound_nodes(seen, for_jobs=True)
        if len(names) < 2:
            return names if len(seen.plan.nodes) == 1 else []
        logins = seen.probes[names[0]].logins if names[0] in seen.probes else []
        return names if seen.plan.proof.managed or set(names[1:]) <= {one.peer for one in logins if one.name} else []

    names: list[str] = run.store.once("proof", "launched", choose)
    return names


def _slots(seen: Observations, plan: Plan, backend: str, names: list[str]) -> dict[str, int]:
    """The ranks on each host; none if this launch would be pointless."""
    framework, wanted = _framework(backend), set(names)
    if wanted & seen.failures.keys() or any(result.problem for result in seen.smoke):
        return {}
    if (framework and framework not in plan.proof.frameworks) or (
        backend == "nccl-tests" and not seen.settings.nccl_tests
    ):
        return {}
    if backend == "mpi" or (framework and not plan.has_gpus):
        return {name: plan.nodes[name].slots for name in names}
    if backend == "nccl" and any(has_only_pythons_nccl(view) for view in seen.job_views.values()):
        return {}
    return {name: gpus for name, gpus in ready(seen).items() if name in wanted}


def _launch(run: Run, backend: str) -> dict[str, Any]:
    seen, benchmark, names = run.observations(), run.purpose == "benchmark", _launched_nodes(run)
    plan = seen.plan
    slots = _slots(seen, plan, backend, names) if plan else {}
    queue = plan.proof.queue if plan else None
    if plan and queue:
        slots = {name: count for name in slots if (count := queue.slots.get(plan.nodes[name].hostname))}
    if not plan or not slots or any(one.id == "busy" for one in (*seen.remarks, *plan.findings)):
        return {"head": None}
    proof, head = plan.proof, plan.nodes[names[0]]
    targets = {login.peer: login.name for login in seen.probes[head.name].logins} if head.name in seen.probes else {}
    if list(slots) == [head.name]:
        # Open MPI knows `localhost` for this machine even where the host name does not resolve.
        targets[head.name] = "localhost"
    hosts = [
        {"name": name, "target": targets.get(name, node.hostname), "hostname": node.hostname, "slots": slots[name]}
        for name, node in plan.nodes.items()
        if name in slots
    ]
    return {
        "head": head.name,
        "backend": backend,
        "program": _python(seen.nodes[head.name], _framework(backend))
        if _framework(backend)
        else seen.settings.nccl_tests,
        "gpus": plan.has_gpus,
        "run_id": run.id,
        "hosts": hosts,
        "user": queue.user if queue else proof.user,
        "queue": queue and {"root": queue.root, "cell": queue.cell, "wait": seen.settings.queue_wait},
        "mpirun": proof.mpirun,
        "python": proof.python,
        "default_hostfile": proof.whole and backend == "mpi" and len(slots) == len(plan.nodes),
        "ssh_port": None if proof.managed else head.ssh_port,
        "network": proof.network,
        "library_folders": proof.library_folders,
        **_sizes(seen, plan, backend, benchmark),
    }


def head(run: Run) -> str | None:
    return str(run.store.once("proof", "head", lambda: next(iter(_launched_nodes(run)), ""))) or None


def launch_options(run: Run, backend: str) -> dict[str, Any]:
    """The options of smoke_allreduce and the host to run it on, which is None if a launch would be pointless."""
    if backend in ("nccl-tests", "training") and run.purpose != "benchmark":
        return {"head": None}
    options: dict[str, Any] = run.store.once("proof", backend, lambda: _launch(run, backend))
    return options


def training_launches(options: dict[str, Any]) -> list[dict[str, Any]]:
    """One process without Horovod, and then 1, 2, 4 … all ranks with it, filling the hosts in order."""
    shared = {key: value for key, value in options.items() if key != "hosts"}

    def launch(ranks: int, horovod: bool) -> dict[str, Any]:
        hosts = []
        for host in options["hosts"]:
            if ranks > 0:
                hosts.append({**host, "slots": min(ranks, host["slots"])})
                ranks -= host["slots"]
        return {"launch": {**shared, "hosts": hosts}, "horovod": horovod}

    return [
        launch(1, False),
        *(launch(ranks, True) for ranks in rank_counts(sum(h["slots"] for h in options["hosts"]))),
    ]


def has_broken_links(run: Run) -> bool:
    def decide() -> bool:
        seen = run.observations()
        return bool(seen.plan and link_findings(seen, seen.plan))

    return bool(run.store.once("run", "broken_links", decide))


def needs_clean_up(run: Run) -> bool:
    """After a good run, the listeners have seen all their peers and mpirun has seen its ranks out."""

    def decide() -> bool:
        seen = run.observations()
        return (
            bool(before_launch(seen))
            or any(one.problem for one in seen.smoke)
            or any(one.problem for one in seen.training)
        )

    return bool(run.store.once("proof", "clean_up", decide))


def probes_early(run: Run) -> bool:
    """A first install of the GPU stack or a framework downloads gigabytes, which a broken network would waste."""

    def decide() -> bool:
        plan, nodes = run.plan(), run.nodes().values()
        large = plan and (plan.has_gpus or plan.proof.frameworks) and not run.store.names("container")
        return bool(large) and any(not node.survey.roster_digest for node in nodes)

    return bool(run.store.once("run", "probes_early", decide))
