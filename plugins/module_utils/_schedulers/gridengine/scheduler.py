"""Running a job in our Grid Engine queue."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace

from ..._base import hangup, job_user, paths
from ..._base.commands import Outcome, run, tail
from ..._base.errors import NodeError
from ..base import Job, slots_by_hostname
from .cell import QUEUE, Cell

_STARTED = "@ringup-job-started"
# The status of a command that SIGKILL ended, as the job's own `timeout` does.
_KILLED = 137
# The job's own `timeout` should end it first, then we stop waiting for qrsh, and last the queue kills it.
_QRSH_GRACE = 10
_QUEUE_GRACE = 40
_SECONDS_BETWEEN_HOST_CHECKS = 30


def _name(job: Job) -> str:
    return f"ringup-{job.run_id}"


def _request(job: Job, timeout: int) -> list[str]:
    slots = slots_by_hostname(job.hosts)
    return [
        *("-now", "no"),
        *("-N", _name(job)),
        *("-pe", "gpu", str(sum(slots.values()))),
        *("-l", f"h_rt={timeout + _QUEUE_GRACE}"),
        *("-q", ",".join(f"{QUEUE}@{host}" for host in slots)),
    ]


def _script(job: Job) -> str:
    variables = [f"{name}={value}" for name, value in job.env.items()]
    return f"echo {_STARTED}; exec env {shlex.join([*variables, *job.argv])} </dev/null\n"


class GridEngineScheduler:
    allocates_hosts = True
    # Grid Engine counts GPUs but does not assign them. The wrapper claims the job's devices.
    rank_wrapper: Sequence[str] = (paths.CUDA_WRAPPER,)

    def __init__(self, cell: Cell, wait: int) -> None:
        """A job may wait `wait` seconds in the queue."""
        self._cell = cell
        self._wait = wait

    def runs_jobs(self) -> bool:
        return self._cell.runs_jobs()

    def run(self, job: Job, timeout: int) -> Outcome:
        """Submit with qrsh, which brings the output back from whichever node starts the job."""

        def should_give_up(seconds: float, output: str) -> bool:
            if hangup.has_gone():
                return True
            if _STARTED in output:
                return False
            if seconds > self._wait:
                return True
            return seconds % _SECONDS_BETWEEN_HOST_CHECKS == 0 and bool(self._broken_hosts(job))

        qrsh = self._as_user(job, "qrsh", *_request(job, timeout), "bash", "-ls")
        outcome = run(qrsh, self._wait + timeout + _QRSH_GRACE, _script(job), until=should_give_up)
        if _STARTED in outcome.stdout:
            timed_out = outcome.timed_out or outcome.status == _KILLED
            return replace(outcome, stdout=outcome.stdout.replace(_STARTED, ""), timed_out=timed_out)
        if not outcome.ok:
            self.cancel(job)
        # A job that was sent to a dead daemon keeps all its slots, until a manager deletes it by force.
        run([self._cell.program("qdel"), "-f", "-u", job.user.pw_name, _name(job)], env=self._cell.variables)
        raise self._why_not_started(job, outcome)

    def cancel(self, job: Job) -> None:
        run(self._as_user(job, "qdel", _name(job)))

    def _as_user(self, job: Job, program: str, *arguments: str) -> list[str]:
        return job_user.command(job.user, [self._cell.program(program), *arguments], self._cell.variables)

    def _broken_hosts(self, job: Job) -> list[str]:
        hostnames = slots_by_hostname(job.hosts)
        wanted = {name.lower() for name in hostnames}
        known_to_master = [host for host in self._cell.broken_hosts() if host.lower() in wanted]
        return known_to_master or self._cell.without_daemon(hostnames)

    def _why_not_started(self, job: Job, outcome: Outcome) -> NodeError:
        if hosts := self._broken_hosts(job):
            return NodeError(
                f"The queue takes no job on {', '.join(hosts)}. Run site to start its daemon; "
                f"`qstat -f -explain E` shows an error, and `qmod -cq {QUEUE}` clears it",
                finding="gridengine",
                hosts_at_fault=hosts,
            )
        if outcome.timed_out:
            fix = "Test when it is idle, or raise ringup_queue_wait. `qstat -f -explain aE` shows the queue's state."
            return NodeError(f"The queue did not grant all slots within {self._wait} s", finding="busy", fix=fix)
        return NodeError(
            f"The queue does not take the job: {tail(outcome.stderr + outcome.stdout, 3)}",
            finding="gridengine",
            hosts_at_fault=[],
        )
