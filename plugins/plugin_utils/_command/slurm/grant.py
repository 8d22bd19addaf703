"""`ringup run` in a Slurm job: how many ranks each granted node gets, and what mpirun and its srun are told."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence

from ....module_utils._base.errors import NodeError
from ....module_utils._checks.running_jobs import slurm_steps
from ....module_utils._schedulers.slurm import control, host_lists, jobs
from ....module_utils._schedulers.slurm.jobs import SlurmJob
from ..arguments import Order
from ..cluster import Cluster, own_account, own_hostname
from .route import Steps

# Slurm sets them only for a job that asked for tasks.
_ASKS_FOR_TASKS = ("SLURM_NTASKS", "SLURM_NTASKS_PER_NODE", "SLURM_NTASKS_PER_GPU")
# They describe the user's tasks. srun would apply them to Open MPI's daemon, which needs all of its node's share.
_SHAPES_A_STEP = re.compile(
    r"(SLURM|SRUN)_(NPROCS|NTASKS\w*|CPUS_PER_\w+|THREADS_PER_CORE|MEM_PER_\w+|TRES_\w+|GPUS(_PER_\w+)?|(STEP_)?GRES\w*"
    r"|(CPU|GPU|MEM)_BIND\w*|HINT|DISTRIBUTION|DIST_\w+|EXACT|EXCLUSIVE|OVERLAP|EXPORT_ENV|LABELIO|STD\w+MODE"
    r"|PTY_\w+)"
)
# What a rank may want to know of the job, and would otherwise lose by that.
_TOLD_TO_RANKS = re.compile(r"SLURM_(CPUS_PER_\w+|MEM_PER_\w+)")
# Slurm sets them on each node.
_VISIBLE_DEVICES = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK")
_ASKING_SECONDS = 5


def submit_instead(members: Cluster, order: Order) -> NodeError:
    flags = [*(["--per-node"] if order.per_node else []), *(["--push"] if order.push else [])]
    command = shlex.quote(shlex.join(["ringup", "run", *flags, *order.command]))
    gpus = " --gpus-per-node=1" if any(node.gpus for node in members.nodes) else ""
    return NodeError(
        f"Slurm hands out this cluster's nodes, and {own_account().pw_name} is in no job. Submit one, with "
        f"what it needs:\nsbatch --nodes={min(2, len(members.nodes))}{gpus} --wrap {command}"
    )


def _tasks_of_step(env: Mapping[str, str]) -> int | None:
    """None unless srun started the caller."""
    step, tasks = slurm_steps.from_variables(env), env.get("SLURM_STEP_NUM_TASKS", "")
    return int(tasks) if step and step.is_of_srun and tasks.isdecimal() else None


def refuse_odd_callers(env: Mapping[str, str]) -> None:
    # Of `srun --pty`, only the first task has the terminal.
    if (_tasks_of_step(env) or 1) > 1 and "SLURM_PTY_PORT" not in env:
        raise NodeError(
            f"srun started {_tasks_of_step(env)} copies of `ringup run`, and each would start a whole job. "
            "Leave out srun, in sbatch or salloc."
        )
    if "SLURM_HET_SIZE" in env:
        raise NodeError("mpirun cannot span a heterogeneous job. Start its ranks with srun.")


def _asked_tasks(job: SlurmJob, env: Mapping[str, str]) -> list[int] | None:
    """For each node. The one task of `srun --pty bash` is the shell, and no request for ranks."""
    if _tasks_of_step(env) == 1 or not any(name in env for name in _ASKS_FOR_TASKS):
        return None
    each = env.get("SLURM_GPUS_PER_TASK", "").rpartition(":")[2]
    if each.isdecimal() and int(each):
        # SLURM_TASKS_PER_NODE follows the CPUs, wherever the GPUs are.
        by_gpus = [job.gpu_count(node) // int(each) for node in job.nodes]
        if all(by_gpus) and str(sum(by_gpus)) == env.get("SLURM_NTASKS"):
            return by_gpus
    tasks = host_lists.counts(env.get("SLURM_TASKS_PER_NODE", ""))
    if len(tasks) != len(job.nodes) or not all(tasks):
        raise NodeError(
            f"SLURM_TASKS_PER_NODE is {env.get('SLURM_TASKS_PER_NODE', '')!r}, which does not fit the "
            f"{len(job.nodes)} nodes of job {job.id}. Ask for --ntasks-per-node."
        )
    return tasks


def ranks_by_node(job: SlurmJob, env: Mapping[str, str], per_node: bool) -> list[int]:
    """A job for torchrun asks for one task on each node, so there the GPUs count first."""
    gpus = [job.gpu_count(node) for node in job.nodes]
    if per_node and all(gpus):
        return gpus
    if tasks := _asked_tasks(job, env):
        return tasks
    if any(gpus) and not all(gpus):
        raise NodeError(f"{job.nodes[gpus.index(0)]}: job {job.id} has no GPU there. Ask for --gpus-per-node.")
    return [count or 1 for count in gpus]


def _all_gpus(counts: Sequence[int]) -> dict[str, str]:
    """Without a request of its own a step inherits the job's, and --gpus-per-task would leave a daemon one GPU."""
    if not any(counts):
        return {}
    return {"SLURM_GPUS_PER_NODE": str(counts[0])} if len(set(counts)) == 1 else {"SLURM_GPUS": str(sum(counts))}


def _is_uneven(job: SlurmJob) -> bool:
    """A step must then ask for the total, and one that overlaps another gets only one GPU on most nodes for that."""
    return len({job.gpu_count(node) for node in job.nodes}) > 1


class Grant:
    def __init__(self, members: Cluster, order: Order, env: Mapping[str, str]) -> None:
        refuse_odd_callers(env)
        self.steps = own_steps(members, env)
        self.job = self.steps.job
        if _is_uneven(self.job) and _tasks_of_step(env):
            raise NodeError(
                f"The nodes of job {self.job.id} have different numbers of GPUs, and this shell's step holds them. "
                "Use sbatch or salloc, or ask for --gpus-per-node."
            )
        self._ranks = ranks_by_node(self.job, env, order.per_node)
        self.slots = dict(zip(self.steps.nodes, self._ranks))

    def for_mpirun(self, env: Mapping[str, str]) -> dict[str, str]:
        """Open MPI reads the first three, and the srun that starts its daemons the others."""
        nodes = self.job.nodes
        kept = {name: env[name] for name in env if not (_SHAPES_A_STEP.fullmatch(name) or name in _VISIBLE_DEVICES)}
        return {
            **kept,
            "SLURM_JOBID": self.job.number,
            "SLURM_NODELIST": ",".join(nodes),
            "SLURM_TASKS_PER_NODE": ",".join(map(str, self._ranks)),
            **dict.fromkeys(("SLURM_NNODES", "SLURM_JOB_NUM_NODES"), str(len(nodes))),
            **_all_gpus([self.job.gpu_count(node) for node in nodes]),
            "SLURM_CPU_BIND": "none",
            "SLURM_EXPORT_ENV": "ALL",
            # The caller may be a step itself, which holds everything.
            **({} if _is_uneven(self.job) else {"SLURM_OVERLAP": "1"}),
            **control.DAEMON_HERE_TOO,
            "PATH": f"{env['PATH']}:{os.path.dirname(control.program('srun') or '/usr/bin/srun')}",
        }

    def for_ranks(self, env: Mapping[str, str]) -> dict[str, str]:
        told = {name: value for name, value in env.items() if _TOLD_TO_RANKS.fullmatch(name)}
        # Where no cgroup hides the GPUs, a job that asked for none would see those of other jobs.
        if any(node.gpus for node in self.steps.nodes.values()) and not any(self.job.gres.values()):
            told["CUDA_VISIBLE_DEVICES"] = ""
        return told

    def ended_by_slurm(self) -> str | None:
        """Its signals reach the processes in any order, so that a rank may seem to have failed first."""
        try:
            job = jobs.by_number(self.job.number, _ASKING_SECONDS)
        except control.NoAnswerError:
            return None
        if job is None or job.is_running:
            return None
        if job.has_timed_out:
            return f"Slurm ended job {job.id} at its time limit."
        return f"Slurm ended job {job.id}: it was cancelled or preempted, or it lost a node."


def own_steps(members: Cluster, env: Mapping[str, str]) -> Steps:
    """Of the job that the caller is in."""
    number = env["SLURM_JOB_ID"]
    if control.program("scontrol") is None:
        raise NodeError(f"{own_hostname()}: SLURM_JOB_ID is set, but scontrol is not found. Put it on your PATH.")
    job = jobs.by_number(number) if number.isdecimal() else None
    if job is None or not job.is_running:
        raise NodeError(f"SLURM_JOB_ID is {number!r}, but no such job runs. Leave this shell, and start a new job.")
    return Steps(members, job)
