"""Launching the smoke test under mpirun, and leaving nothing of it behind."""

from __future__ import annotations

from collections.abc import Sequence

from .._base import hangup, job_user, remote_code
from .._base.commands import Outcome
from .._schedulers.base import Job
from .._schedulers.choice import choose_scheduler
from .._schedulers.slurm.allocation import Order
from .._schedulers.slurm.scheduler import Srun
from . import addresses, mpirun
from .model import Launch
from .mpirun import fresh_logins
from .parsers import nccl_channels, nccl_log
from .rank import frameworks, interfaces, libmpi, libnccl, pattern, sweep, torch_distributed, wheels
from .result import SmokeResult, judge, judge_nccl_tests
from .workloads import WORKLOADS

__all__ = ["RANK_MODULES", "Launch", "fresh_logins", "launched", "smoke", "smoke_by_srun"]

# The code that is sent to the ranks. Each module imports only those before it.
RANK_MODULES = (
    *(pattern, libmpi, nccl_log, nccl_channels, libnccl, wheels),
    *(frameworks, interfaces, torch_distributed, sweep),
)


def _rank_command(launch: Launch) -> list[str]:
    # `env` sets these right before the rank starts, so that neither a profile nor a scheduler overrides them.
    variables = [f"{name}={value}" for name, value in launch.rank_environment.items()]
    env = ["env", *variables] if variables else []
    if launch.backend == "nccl-tests":
        sizes = ["-b", "8", "-e", str(launch.max_bytes), "-f", str(launch.step), "-g", "1", "-c", "1"]
        # The tags keep separate runs apart, should the program have been built without MPI.
        return ["--tag-output", *env, str(launch.program), *sizes]
    program = remote_code.program(
        RANK_MODULES,
        "main",
        backend=launch.backend,
        max_bytes=launch.max_bytes,
        step=launch.step,
        repeats=launch.repeats,
        seconds=launch.timeout,
        library_folders=launch.library_folders,
        gpus=launch.gpus,
        wheels_nccl=launch.wheels_nccl,
        addresses=addresses.by_hostname(launch) if launch.backend in sweep.TORCH_LIBRARIES else {},
    )
    python = launch.program if WORKLOADS[launch.backend].framework and launch.program else launch.python
    return [*env, python, "-c", program]


def launched(launch: Launch, command: Sequence[str]) -> Outcome:
    """Run `command` on every slot, and clean up after it if it fails."""
    user = job_user.lookup(launch.user)
    hangup.watch()
    scheduler = choose_scheduler(launch.queue, launch.python, launch.ssh_port)
    with mpirun.job(launch, user, scheduler, command) as job:
        outcome = scheduler.run(job, launch.timeout)
    if not outcome.ok:
        scheduler.cancel(job)
    return outcome


def _judged(launch: Launch, outcome: Outcome) -> SmokeResult:
    output = f"{outcome.stderr}\n{outcome.stdout}"
    ending = (launch.hosts, output, outcome.status, launch.timeout if outcome.timed_out else None)
    return judge_nccl_tests(*ending) if launch.backend == "nccl-tests" else judge(launch.backend, *ending)


def smoke(launch: Launch) -> SmokeResult:
    return _judged(launch, launched(launch, _rank_command(launch)))


def smoke_by_srun(launch: Launch) -> SmokeResult:
    """The ranks then find each other through Slurm's own PMIx, with no mpirun."""
    hangup.watch()
    argv = mpirun.with_libraries(launch, _rank_command(launch))
    job = Job(launch.run_id, job_user.lookup(launch.user), launch.hosts, argv, mpirun.scheduled_environment(launch))
    return _judged(launch, Srun(Order(**launch.queue or {})).run(job, launch.timeout))
