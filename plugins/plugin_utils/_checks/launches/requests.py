"""The next launch, which depends on how the checks and the launches before it went."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from ....module_utils._base import paths
from ....module_utils._checks.launches.steps import ALLREDUCE, SRUN, TRAINING, CleanUpRequest, TrainingRequest
from ....module_utils._checks.mesh.steps import PROBE, Probe
from ....module_utils._launch.launch import Launch
from ....module_utils._launch.rank.sweep import TORCH_LIBRARIES
from ....module_utils._launch.result import Host
from ....module_utils._launch.workloads import WORKLOADS, Workload
from ..._plan.mode import Mode
from ..._plan.model import Plan
from ..check import Context
from ..gpu_state import ready
from ..job_view.results import examined
from ..job_view.software import has_only_pythons_nccl, uses_another_mpi
from ..launch_trial.findings import stopping_faults
from ..observations import Observations, StepRequest
from ..slurm import results as slurm
from .capacity import MOST_BYTES, capacity
from .results import fall, sweeps, trainings
from .scaling import rank_counts

# The doctor measures the links apart, and must answer soon however slow they are.
_DOCTOR_BYTES = 16 * 2**20
# A fall in bandwidth counts only if it stays.
_ATTEMPTS = 3
_SRUN_BYTES = 1024
_NCCL_TESTS = WORKLOADS["nccl-tests"]


def seconds_for(launch: Launch) -> int:
    waiting = int(launch.queue["wait"]) if launch.queue else 0
    return launch.timeout + waiting + 60


def _nodes(context: Context) -> list[str]:
    """The nodes to launch on, of which the first starts the launch.

    A proof takes all or none. The doctor takes the fit ones, and so does any launch through Slurm.
    """
    seen, plan = context.seen, context.plan
    if seen.unprivileged:
        return []
    if not seen.doctor and (context.blocking or stopping_faults(seen, plan)):
        return []
    if not (seen.doctor or plan.proof.slurm):
        return list(plan.nodes)
    names = [] if uses_another_mpi(seen, plan) else context.fit
    if plan.proof.slurm:
        answered = set(slurm.answered(seen))
        return [name for name in names if name in answered]
    if len(names) < 2:
        return names if len(plan.nodes) == 1 else []
    reached = {one.peer for one in seen.of(PROBE).get(names[0], Probe()).logins if one.name}
    return names if plan.proof.managed or reached.issuperset(names[1:]) else []


def _should_stop(context: Context) -> bool:
    seen = context.seen
    if seen.failed(ALLREDUCE) or seen.failed(TRAINING) or any(result.problem for result in sweeps(seen)):
        return True
    return any(one.id == "busy" for one in (*seen.remarks, *context.plan.findings))


def _own_pytorch(seen: Observations, plan: Plan) -> str | None:
    """For `accept` on a cluster without our frameworks: the Python in which the job user has PyTorch everywhere."""
    views = [view for host, view in examined(seen).job_views.items() if plan.nodes[host].gpus or not plan.has_gpus]
    for name in ("python", "python3") if seen.mode is Mode.ACCEPT and views and not plan.proof.frameworks else ():
        versions = [view.pythons[name].packages.get("torch", "") if name in view.pythons else "" for view in views]
        if all(version and not (plan.has_gpus and version.endswith("+cpu")) for version in versions):
            return name
    return None


def frameworks_to_train(seen: Observations, plan: Plan) -> list[str]:
    return ["pytorch"] if _own_pytorch(seen, plan) else plan.proof.frameworks


def _lacks_system_nccl(seen: Observations) -> bool:
    return any(map(has_only_pythons_nccl, examined(seen).job_views.values()))


def _slots(context: Context, workload: Workload, names: list[str]) -> dict[str, int]:
    """The ranks on each host; none if the cluster has no use for this workload."""
    seen, plan = context.seen, context.plan
    if workload.framework and workload.framework not in frameworks_to_train(seen, plan):
        return {}
    has_horovod = plan.proof.horovod and workload.framework in plan.proof.frameworks
    if (workload.needs_horovod and not has_horovod) or (workload.only_without_gpus and plan.has_gpus):
        return {}
    on_gpus = workload.needs_gpus or bool(workload.framework and plan.has_gpus)
    if on_gpus:
        able, rejected = ready(seen), context.rejected()
        slots = {name: able[name] for name in names if name in able and name not in rejected}
    else:
        slots = {name: plan.nodes[name].slots for name in names}
    if queue := plan.proof.queue:
        slots = {name: count for name in slots if (count := queue.slots.get(plan.nodes[name].hostname))}
    if plan.proof.slurm:
        granted = set(slurm.choice(seen).hosts)
        ranks = {name: slurm.ranks_on_gpus(seen, name, count) if on_gpus else count for name, count in slots.items()}
        slots = {name: count for name, count in ranks.items() if count and name in granted}
    if on_gpus and len(slots) > 1 and (unable := context.without_rails().intersection(slots)):
        return {name: slots[name] for name in slots if name not in unable} if seen.doctor else {}
    return slots


def _python(seen: Observations, plan: Plan, head: str, framework: str) -> str:
    """A ready image may have a framework of its own, with or without Horovod."""
    survey = seen.nodes[head].survey
    theirs = survey.image_path and framework not in survey.environments
    return _own_pytorch(seen, plan) or ("python3" if theirs else f"{paths.JOB_BIN}/python-{framework}")


def _sized(launch: Launch, context: Context, workload: Workload) -> Launch:
    seen, given = context.seen, context.seen.settings
    if workload.max_bytes:
        return replace(launch, max_bytes=min(given.max_bytes, workload.max_bytes), step=16)
    # Where there are GPUs, the long sweep is for them.
    if seen.mode is Mode.BENCHMARK and (workload.needs_gpus or not context.plan.has_gpus):
        # nccl-tests times 20 passes.
        most, step, repeats, timeout = given.benchmark_max_bytes, 2, 20, given.benchmark_timeout
    else:
        most, step, repeats, timeout = given.max_bytes, 16, 5, given.timeout
    if seen.mode is Mode.DOCTOR and "max_bytes" not in given.given:
        most = min(most, _DOCTOR_BYTES)
    if workload.backend == "nccl" and seen.mode is not Mode.BENCHMARK and "max_bytes" not in given.given:
        can = capacity(seen, [host.name for host in launch.hosts])
        most = max(most, min(can.telling_bytes, MOST_BYTES)) if can else most
    # Ranks on GPUs limit their buffers to the free GPU memory themselves.
    if not workload.needs_gpus:
        most, repeats = min(most, context.plan.proof.host_room), 0
    return replace(launch, max_bytes=most, step=step, repeats=repeats, timeout=timeout)


def _queue(seen: Observations, plan: Plan, hosts: list[str]) -> dict[str, Any] | None:
    if queue := plan.proof.queue:
        return {"root": queue.root, "cell": queue.cell, "wait": seen.settings.queue_wait}
    return asdict(slurm.order_for(seen, hosts)) if plan.proof.slurm else None


def _request(context: Context, workload: Workload, label: str) -> StepRequest[Launch] | None:
    seen, plan, names = context.seen, context.plan, _nodes(context)
    slots = _slots(context, workload, names)
    if not slots or _should_stop(context):
        return None
    proof, head = plan.proof, plan.nodes[names[0]]
    targets = {login.peer: login.name for login in seen.of(PROBE).get(head.name, Probe()).logins}
    if list(slots) == [head.name]:
        # Open MPI knows `localhost` for this machine even where the host name does not resolve.
        targets[head.name] = "localhost"
    hostnames = {name: plan.nodes[name].hostname for name in slots}
    framework = workload.framework
    launch = Launch(
        hosts=[Host(name, targets.get(name, hostname), hostname, slots[name]) for name, hostname in hostnames.items()],
        run_id=context.run_id,
        timeout=seen.settings.timeout,
        backend=workload.backend,
        program=_python(seen, plan, head.name, framework) if framework else seen.settings.nccl_tests,
        gpus=plan.has_gpus,
        user=proof.launch_user,
        queue=_queue(seen, plan, list(slots)),
        mpirun=proof.mpirun,
        python=proof.python,
        default_hostfile=proof.whole and workload.backend == "mpi" and len(slots) == len(plan.nodes),
        ssh_port=None if proof.managed else head.ssh_port,
        network=proof.network,
        library_folders=proof.library_folders,
        wheels_nccl=workload.backend == "nccl" and _lacks_system_nccl(seen),
        addresses={name: plan.nodes[name].address for name in slots} if workload.backend in TORCH_LIBRARIES else {},
    )
    launch = _sized(launch, context, workload)
    return StepRequest(head.name, launch, seconds_for(launch), label)


def launch_on_gpus(context: Context) -> StepRequest[Launch] | None:
    """For another program than the smoke test's: one rank on each GPU that is fit for it."""
    return _request(context, WORKLOADS["nccl"], "")


def _next_attempt(context: Context, workload: Workload) -> StepRequest[Launch] | None:
    seen = context.seen
    if workload.backend == "nccl" and _lacks_system_nccl(seen) and seen.mode is not Mode.ACCEPT:
        return None
    attempts = sum(one.options.backend == workload.backend for one in seen.asked(ALLREDUCE).values())
    last = next((one.allreduce for one in sweeps(seen) if one.allreduce.backend == workload.backend), None)
    if attempts and not (attempts < _ATTEMPTS and last and fall(last, seen.earlier)):
        return None
    return _request(context, workload, f"{workload.backend} {attempts + 1}")


def allreduce_requests(context: Context) -> list[StepRequest[Launch]]:
    for workload in WORKLOADS.values():
        if workload is not _NCCL_TESTS and (request := _next_attempt(context, workload)):
            return [request]
    return []


def nccl_tests_requests(context: Context) -> list[StepRequest[Launch]]:
    """The user's own program, which the role copies to the nodes first."""
    if context.seen.mode is not Mode.BENCHMARK or not context.seen.settings.nccl_tests:
        return []
    request = _next_attempt(context, _NCCL_TESTS)
    return [request] if request else []


def _on_first_ranks(launch: Launch, ranks: int) -> Launch:
    hosts = []
    for host in launch.hosts:
        if ranks > 0:
            hosts.append(replace(host, slots=min(ranks, host.slots)))
            ranks -= host.slots
    return replace(launch, hosts=hosts)


def training_requests(context: Context) -> Iterator[StepRequest[TrainingRequest]]:
    """After the all-reduces: one process without Horovod, and then 1, 2, 4 … all ranks with it.

    `accept` goes straight to all ranks.
    """
    seen = context.seen
    if seen.mode not in (Mode.BENCHMARK, Mode.ACCEPT) or any(one.problem for one in trainings(seen)):
        return
    if allreduce_requests(context):
        return
    whole = _request(context, WORKLOADS["horovod-pytorch"], "")
    if whole is None:
        return
    total, number = sum(host.slots for host in whole.options.hosts), len(seen.asked(TRAINING))
    counts = [1, total] if seen.mode is Mode.ACCEPT else [1, *rank_counts(total)]
    if number < len(counts):
        launch = replace(_on_first_ranks(whole.options, counts[number]), timeout=seen.settings.benchmark_timeout)
        yield StepRequest(whole.host, TrainingRequest(launch, horovod=number > 0), seconds_for(launch), f"{number:02}")


def srun_requests(context: Context) -> Iterator[StepRequest[Launch]]:
    """Last, so that a failure is known to be srun's own. Two ranks show whether they find each other."""
    seen = context.seen
    if (
        not context.plan.proof.slurm
        or seen.asked(SRUN)
        or allreduce_requests(context)
        or any(training_requests(context))
    ):
        return
    if whole := _request(context, WORKLOADS["mpi"], "srun"):
        hosts = [replace(host, slots=1 if whole.options.hosts[1:] else 2) for host in whole.options.hosts]
        launch = replace(whole.options, hosts=hosts, max_bytes=_SRUN_BYTES, step=16, timeout=seen.settings.timeout)
        yield replace(whole, options=launch, seconds=seconds_for(launch))


def clean_up_requests(context: Context) -> list[StepRequest[CleanUpRequest]]:
    """A good run needs no clean-up: its listeners and ranks have exited."""
    seen = context.seen
    went_wrong = context.blocking or any(one.problem for one in sweeps(seen)) or any(t.problem for t in trainings(seen))
    # A candidate of `tune` may break the job SSH, through which a failed launch ends its own ranks. An agent of
    # `accept` may not have been reached.
    if not (went_wrong or seen.mode in (Mode.TUNE, Mode.ACCEPT)):
        return []
    return [StepRequest(name, CleanUpRequest(context.run_id), 30) for name in context.plan.nodes]
