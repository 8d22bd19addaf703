"""Reaching the nodes of one of the user's jobs through srun, which needs no key."""

from __future__ import annotations

import os
import re

from ....module_utils._base.commands import Outcome
from ....module_utils._checks.running_jobs.slurm_steps import OWN_STEP
from ....module_utils._schedulers.slurm import control
from ....module_utils._schedulers.slurm.jobs import SlurmJob
from ....module_utils._survey.slurm_facts import SlurmNode
from ..cluster import Cluster

# srun takes its defaults from these, and the caller may sit in another job.
_OF_SRUN = re.compile(r"SLURM_(?!CONF$|CONF_SERVER$|JWT$)\w+|SRUN_\w+")
_ONE_TASK = ("--nodes=1", "--ntasks=1", "--job-name=ringup", "--export=ALL", "--chdir=/", "--quiet")
_BESIDE_THE_RANKS = ("--overlap", "--gres=none", "--mem=0", "--mpi=none", "--cpu-bind=none", "--immediate=20")
# It takes a host and a command, as ssh does. With `exit` the shell stays, and so marks the step as ours.
_AS_SSH = ("/bin/sh", "-c", 'shift; eval "$*"; exit $?', OWN_STEP)


def host_of(members: Cluster, node: SlurmNode) -> str:
    """The name by which a node of Slurm's calls itself."""
    short = node.hostname.partition(".")[0]
    member = members.find(short) or members.find(node.hostname) or members.find(node.name)
    return member.hostname if member else short


class Steps:
    """A `remote.Route`."""

    def __init__(self, members: Cluster, job: SlurmJob) -> None:
        self.job = job
        known = {node.name: node for node in control.nodes(job.nodes)}
        in_order = (known.get(name, SlurmNode(name, name)) for name in job.nodes)
        # By host name.
        self.nodes = {host_of(members, node): node for node in in_order}

    def host_named(self, name: str) -> str | None:
        return next((host for host, node in self.nodes.items() if node.name == name), None)

    def shell(self, host: str) -> list[str]:
        without = [word for name in os.environ if _OF_SRUN.fullmatch(name) for word in ("-u", name)]
        where = (f"--jobid={self.job.number}", f"--nodelist={self.nodes[host].name if host in self.nodes else host}")
        # slurmstepd would hold back rsync's output until a line ends.
        flags = (*where, *_ONE_TASK, *_BESIDE_THE_RANKS, "--unbuffered")
        return ["env", *without, control.program("srun") or "srun", *flags, *_AS_SSH]

    def reason(self, outcome: Outcome) -> str:
        if outcome.timed_out:
            return "srun brings no answer from it"
        # srun's own last line only says that the task failed.
        lines = [line for line in outcome.stderr.strip().splitlines() if "Exited with exit code" not in line]
        return "".join(lines[-1:]) or f"srun ended with status {outcome.status}"

    def is_silent(self, host: str, reason: str) -> bool:
        """An srun that waits may be waiting for the controller. Only Slurm's own verdict counts against a node."""
        return host in self.nodes and "NOT_RESPONDING" in self.nodes[host].states
