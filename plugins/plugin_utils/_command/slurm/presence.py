"""Whether this node belongs to a Slurm, told without asking its controller."""

from __future__ import annotations

import os
from collections.abc import Mapping

from ....module_utils._base import paths
from ....module_utils._schedulers.slurm import control
from ..cluster import Cluster

_VARIABLES = ("SLURM_JOB_ID", "SLURM_CONF", "SLURM_CONF_SERVER")
# The second is the copy of a node without a configuration of its own.
_CONFIGURATIONS = (paths.SLURM_CONF, "/run/slurm/conf/slurm.conf", "/etc/slurm-llnl/slurm.conf")


def has_slurm(members: Cluster, env: Mapping[str, str]) -> bool:
    """Commands without a configuration, as a package may have left them, make no Slurm."""
    scontrol = control.program("scontrol")
    if scontrol is None:
        return False
    of_a_build = f"{os.path.dirname(os.path.dirname(os.path.realpath(scontrol)))}/etc/slurm.conf"
    is_named = members.has_our_slurm or any(name in env for name in _VARIABLES)
    return is_named or any(os.path.exists(path) for path in (*_CONFIGURATIONS, of_a_build))
