"""What of Slurm is on this node: its configuration, its daemons and its jobs' processes."""

from __future__ import annotations

import os

from ..._base import files, paths
from ..._base.ports import process_ids
from . import control

# The first line of each file of ours in /etc/slurm.
MARK = "# Written by ringup.cluster"
# With the last, slurmd fetches its configuration from the controller.
_PLACES = (paths.SLURM_CONF, "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf", "/run/slurm/conf/slurm.conf")


def conf_path() -> str:
    """Empty if there is none. A build from source looks below its own prefix."""
    places = [os.environ.get("SLURM_CONF", ""), *_PLACES]
    if scontrol := control.program("scontrol"):
        places.append(f"{os.path.dirname(os.path.dirname(os.path.realpath(scontrol)))}/etc/slurm.conf")
    return next(filter(os.path.isfile, places), "")


def is_ours(path: str) -> bool:
    return files.peek(path).startswith(MARK)


def _own_processes(name: str) -> list[int]:
    """A host also sees the daemons of its containers, which are other nodes."""
    found = [pid for pid in process_ids() if files.peek(f"/proc/{pid}/comm") == name]
    return [pid for pid in found if _depth(pid) == _depth(os.getpid())]


def _depth(pid: int) -> int:
    """In how many nested namespaces the process has an id."""
    lines = files.peek(f"/proc/{pid}/status").splitlines()
    return sum(len(line.split()) for line in lines if line.startswith("NSpid:"))


def runs(daemon: str) -> bool:
    return bool(_own_processes(daemon))


def steps() -> list[int]:
    """The processes that run jobs' steps. Under cgroup v2, one more slurmstepd only keeps a group alive."""
    return [
        pid for pid in _own_processes("slurmstepd") if files.peek(f"/proc/{pid}/cmdline").startswith("slurmstepd: [")
    ]
