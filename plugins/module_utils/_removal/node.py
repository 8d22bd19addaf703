"""The order in which `remove` takes away what the roles put on a node.

Services stop first. A state file goes after what it describes, so a second run can finish an interrupted one.
"""

from __future__ import annotations

from .._base.commands import run
from .._components.container import remove as container
from .._components.firewall import remove as firewall
from .._components.frameworks import remove as frameworks
from .._components.gpu import remove as gpu
from .._components.gridengine import remove as gridengine
from .._components.health import remove as health
from .._components.openmpi import remove as openmpi
from .._components.proxy import remove as proxy
from .._components.shared_folder import remove as shared_folder
from .._components.slurm import remove as slurm
from .._components.ssh import remove as ssh
from .._components.system_packages import remove as system_packages
from . import declared
from .context import Removal

_STEPS = (
    # Services.
    health.remove,
    slurm.stop,
    container.remove,
    ssh.stop,
    gridengine.stop,
    shared_folder.remove,
    declared.stop_units,
    # Access.
    ssh.remove,
    firewall.remove,
    # Settings.
    openmpi.remove,
    gridengine.remove,
    slurm.remove,
    declared.remove_files,
    proxy.remove,
    frameworks.remove,
    gpu.remove,
    # Packages, and then our folders with the state files in them.
    system_packages.remove,
    declared.clear_folders,
)


def remove_everything(removal: Removal) -> None:
    for step in _STEPS:
        step(removal)
    if removal.done and not removal.check_mode:
        declared.remove_empty_folders()
        run(["systemctl", "daemon-reload"])
        run(["systemctl", "reset-failed", "ringup-*"])
