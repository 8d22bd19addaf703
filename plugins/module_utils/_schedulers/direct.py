"""No scheduler: the job starts on this node at once, and reaches the other nodes over SSH."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

from .._base import hangup, job_user, remote_code, run_processes
from .._base.commands import Outcome, run
from .._base.parallel import within
from .base import Job


class Direct:
    allocates_hosts = False
    rank_wrapper: Sequence[str] = ()

    def __init__(self, python: str, ssh_port: int | None) -> None:
        """`cancel` logs in to the other nodes on `ssh_port`, and runs `python` there."""
        self._python = python
        self._ssh_port = ssh_port

    def runs_jobs(self) -> bool:
        """Never, since nothing keeps a record of direct launches."""
        return False

    def run(self, job: Job, timeout: int) -> Outcome:
        argv = job_user.command(job.user, job.argv, job.env, login=True)
        return run(argv, timeout, until=lambda *_: hangup.has_gone())

    def cancel(self, job: Job) -> None:
        """This misses a node that the job user cannot log in to, so the playbooks repeat it over Ansible's login."""
        run_processes.end(job.run_id)
        remote = shlex.join([self._python, "-c", remote_code.program([run_processes], "end", run_id=job.run_id)])

        def end_on(target: str) -> bool:
            return run(job_user.command(job.user, job_user.ssh(target, remote, self._ssh_port, timeout=3)), 6).ok

        others = [host.target for host in job.hosts if host.hostname != os.uname().nodename]
        within(10, end_on, others, width=64)
