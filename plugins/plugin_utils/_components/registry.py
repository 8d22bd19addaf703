"""All components. docs/architecture.md says how to add one."""

from __future__ import annotations

from typing import Any

from .._plan.model import Place
from .component import Component
from .container.plan import Container
from .firewall.plan import Firewall
from .frameworks.plan import Frameworks
from .gpu.plan import GpuStack
from .gridengine.plan import GridEngine
from .health.plan import Health
from .job_tools.plan import JobTools
from .limits.plan import Limits
from .nccl.plan import NcclConf
from .openmpi.plan import OpenMpi
from .proxy.plan import Proxy
from .shared_folder.plan import SharedFolder
from .slurm.plan import Slurm
from .ssh.plan import Ssh
from .system_packages.plan import SystemPackages

COMPONENTS: tuple[Component[Any], ...] = (
    GpuStack(),
    Frameworks(),
    Container(),
    GridEngine(),
    Slurm(),
    SharedFolder(),
    Health(),
    Limits(),
    NcclConf(),
    OpenMpi(),
    JobTools(),
    Proxy(),
    Ssh(),
    Firewall(),
    SystemPackages(),
)


def named(name: str) -> Component[Any]:
    return {one.name: one for one in COMPONENTS}[name]


def place_of(module: str) -> Place:
    """A module that no component owns concerns the host."""
    return next((one.modules[module] for one in COMPONENTS if module in one.modules), "host")
