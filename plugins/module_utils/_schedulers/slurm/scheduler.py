"""Running a job on whole nodes that Slurm grants."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from ..._base import hangup, job_user
from ..._base.commands import Outcome, run
from ..._base.errors import NodeError
from ..base import Job, slots_by_hostname
from . import allocation, control, host_lists, presence
from .allocation import Allocation, Order

# The status after the job's own `timeout`, but also after a rank that something else has killed.
_KILLED = 137
# The job's own `timeout` should end it first. A node's prolog runs before that starts to count.
_SRUN_GRACE = 20


class SlurmScheduler:
    """mpirun runs as in the shell of salloc, and starts its daemons with srun."""

    allocates_hosts = True
    rank_wrapper: Sequence[str] = ()

    def __init__(self, order: Order) -> None:
        self._order = order

    def runs_jobs(self) -> bool:
        return bool(presence.steps())

    def _command(self, job: Job, granted: Allocation) -> list[str]:
        """mpirun reads the hosts' slots from a variable, in Slurm's order."""
        slots = {self._order.names[hostname]: count for hostname, count in slots_by_hostname(job.hosts).items()}
        tasks = ",".join(str(slots[name]) for name in host_lists.names(granted.variables["SLURM_JOB_NODELIST"]))
        env = {**job.env, **control.DAEMON_HERE_TOO, "SLURM_TASKS_PER_NODE": tasks}
        return job_user.command(job.user, job.argv, env, login=True)

    def run(self, job: Job, timeout: int) -> Outcome:
        seconds = timeout + _SRUN_GRACE
        with allocation.allocated(
            self._order, job.user, list(slots_by_hostname(job.hosts)), job.run_id, seconds
        ) as own:
            deadline = time.monotonic() + timeout
            outcome = run(self._command(job, own), seconds, env=own.variables, until=lambda *_: hangup.has_gone())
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

    def _command(self, job: Job, granted: Allocation) -> list[str]:
        ranks = sum(host.slots for host in job.hosts)
        variables = (f"{name}={value}" for name, value in job.env.items())
        places = (f"--nodes={len(job.hosts)}", f"--ntasks={ranks}", "--overcommit", "--kill-on-bad-exit")
        return allocation.as_user(job.user, "srun", [*places, "env", *variables, *job.argv])
