"""Whether this node belongs to a Slurm, told without asking its controller."""

from __future__ import annotations

from collections.abc import Mapping

from ....module_utils._schedulers.slurm import control, presence
from ..cluster import Cluster

_VARIABLES = ("SLURM_JOB_ID", "SLURM_CONF", "SLURM_CONF_SERVER")


def has_slurm(members: Cluster, env: Mapping[str, str]) -> bool:
    """Commands without a configuration, as a package may have left them, make no Slurm."""
    if control.program("scontrol") is None:
        return False
    return members.has_our_slurm or any(name in env for name in _VARIABLES) or bool(presence.conf_path())
