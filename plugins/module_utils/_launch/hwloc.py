"""Keeping Open MPI off the X displays.

hwloc's GL plugin connects to displays 0 to 9, which are the TCP ports 6000 to 6009, and waits for ever for an answer.
TensorBoard listens on 6006 and never answers, so Open MPI hangs.
"""

from __future__ import annotations

from collections.abc import Mapping

WITHOUT_GL = {"HWLOC_COMPONENTS": "-gl"}
DISPLAY_PORTS = range(6000, 6010)
# For Open MPI 4 and 5: the variable that holds the command which starts a remote daemon, and that daemon.
LAUNCH_AGENTS = {"OMPI_MCA_orte_launch_agent": "orted", "PRTE_MCA_prte_launch_agent": "prted"}


def launch_agents(variables: Mapping[str, str]) -> dict[str, str]:
    """Settings that give remote daemons these variables under any sshd. `-x` reaches only the ranks."""
    words = " ".join(f"{name}={value}" for name, value in variables.items())
    return {name: f"/usr/bin/env {words} {daemon}" for name, daemon in LAUNCH_AGENTS.items()}
