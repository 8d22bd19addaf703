"""What a launch needs from whatever starts it: a batch scheduler, or none."""

from __future__ import annotations

import pwd
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from .._base.commands import Outcome


@dataclass(frozen=True)
class Host:
    """`name` is what reports call it, `target` what mpirun logs in to, and `hostname` what it calls itself."""

    name: str
    target: str
    hostname: str
    slots: int


@dataclass(frozen=True)
class Job:
    """A command that runs once, as `user`, and starts the ranks on `hosts`."""

    run_id: str
    user: pwd.struct_passwd
    hosts: Sequence[Host]
    argv: Sequence[str]
    env: Mapping[str, str]


class Scheduler(Protocol):
    # Whether it tells mpirun the hosts and starts mpirun's daemons. If not, mpirun needs a hostfile and SSH.
    allocates_hosts: bool
    # The words to put in front of each rank's command.
    rank_wrapper: Sequence[str]

    def runs_jobs(self) -> bool:
        """Whether one of its jobs is running on this node now."""

    def run(self, job: Job, timeout: int) -> Outcome:
        """Run the job for about `timeout` seconds at most, not counting the wait in a queue.

        It gives up early if the controller hangs up. A job that never starts is withdrawn, and raises NodeError.
        """

    def cancel(self, job: Job) -> None:
        """End what is left of the job on all its hosts."""


def slots_by_hostname(hosts: Sequence[Host]) -> dict[str, int]:
    """The slots under the names that a scheduler knows the hosts by."""
    return {host.hostname: host.slots for host in hosts}
