"""Running a job on whole nodes that Slurm grants."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from ..._base import hangup
from ..._base.commands import Outcome, run
from ..._base.errors import NodeError
from ..base import Job, slots_by_hostname
from . import allocation, host_lists, presence
from .allocation import Allocation, Order

# The status after the job's own `timeout`, but also after a rank that something else has killed.
_KILLED = 137
# The job's own `timeout` should end it first. A node's prolog runs before that starts to count.
_SRUN_GRACE = 20
# They describe the step of one task that mpirun runs in. Its own srun would take them for options.
_OF_THE_STEP = (
    *("NTASKS", "NPROCS", "NNODES", "NTASKS_PER_NODE", "CPUS_PER_TASK", "DISTRIBUTION", "MPI_TYPE", "EXPORT_ENV"),
    *("CPU_BIND", "CPU_BIND_LIST", "CPU_BIND_TYPE", "CPU_BIND_VERBOSE", "STEP_ID", "STEPID", "PROCID", "LOCALID"),
)


class SlurmScheduler:
    """mpirun runs as a step on the first node, since it starts the ranks of its own node itself."""

    allocates_hosts = True
    rank_wrapper: Sequence[str] = ()

    def __init__(self, order: Order) -> None:
        self._order = order

    def runs_jobs(self) -> bool:
        return bool(presence.steps())

    def _step(self, job: Job, granted: Allocation) -> list[str]:
        """srun's arguments. mpirun reads the hosts' slots from a variable, in Slurm's order."""
        slots = {self._order.names[hostname]: count for hostname, count in slots_by_hostname(job.hosts).items()}
        names = host_lists.names(granted.variables["SLURM_JOB_NODELIST"])
        variables = {**job.env, "SLURM_TASKS_PER_NODE": ",".join(str(slots[name]) for name in names)}
        # Where Slurm calls this node otherwise than it calls itself, mpirun's own srun needs it too.
        variables["SLURM_OVERLAP"] = "1"
        return [
            *("--nodes=1", "--ntasks=1", f"--nodelist={names[0]}", "--overlap", "--mpi=none", "--cpu-bind=none", "env"),
            *(f"--unset=SLURM_{name}" for name in _OF_THE_STEP),
            *(f"{name}={value}" for name, value in variables.items()),
            *job.argv,
        ]

    def run(self, job: Job, timeout: int) -> Outcome:
        seconds = timeout + _SRUN_GRACE
        with allocation.allocated(
            self._order, job.user, list(slots_by_hostname(job.hosts)), job.run_id, seconds
        ) as own:
            srun = allocation.as_user(job.user, "srun", self._step(job, own))
            deadline = time.monotonic() + timeout
            outcome = run(srun, seconds, env=own.variables, until=lambda *_: hangup.has_gone())
            was_late = outcome.status == _KILLED and time.monotonic() >= deadline
            if not outcome.ok and not own.is_held:
                allocation.refuse_drained(self._order, list(slots_by_hostname(job.hosts)))
                fix = "Run it again. `squeue --states=all` shows how the job ended."
                raise NodeError("Slurm ended the test's job early", finding="busy", fix=fix)
        return replace(outcome, timed_out=outcome.timed_out or was_late)

    def cancel(self, job: Job) -> None:
        allocation.cancel(job.user, job.run_id)


class Srun(SlurmScheduler):
    """The job's command is one rank, and srun starts them all, as in `srun python train.py`."""

    def _step(self, job: Job, granted: Allocation) -> list[str]:
        ranks = sum(host.slots for host in job.hosts)
        variables = (f"{name}={value}" for name, value in job.env.items())
        places = (f"--nodes={len(job.hosts)}", f"--ntasks={ranks}", "--overcommit", "--kill-on-bad-exit")
        return [*places, "env", *variables, *job.argv]
