"""The footprints of all components. The write guard, the survey, `remove` and the manual all read this list."""

from __future__ import annotations

from .bundle.footprint import FOOTPRINT as BUNDLE
from .container.footprint import FOOTPRINT as CONTAINER
from .firewall.footprint import FOOTPRINT as FIREWALL
from .frameworks.footprint import FOOTPRINT as FRAMEWORKS
from .gpu.footprint import FOOTPRINT as GPU
from .gridengine.footprint import FOOTPRINT as GRIDENGINE
from .health.footprint import FOOTPRINT as HEALTH
from .job_tools.footprint import FOOTPRINT as JOB_TOOLS
from .limits.footprint import FOOTPRINT as LIMITS
from .nccl.footprint import FOOTPRINT as NCCL
from .openmpi.footprint import FOOTPRINT as OPENMPI
from .proxy.footprint import FOOTPRINT as PROXY
from .roster.footprint import FOOTPRINT as ROSTER
from .shared_folder.footprint import FOOTPRINT as SHARED_FOLDER
from .slurm.footprint import FOOTPRINT as SLURM
from .ssh.footprint import FOOTPRINT as SSH
from .system_packages.footprint import FOOTPRINT as SYSTEM_PACKAGES

FOOTPRINTS = (
    ROSTER,
    SSH,
    LIMITS,
    FIREWALL,
    OPENMPI,
    JOB_TOOLS,
    NCCL,
    GPU,
    FRAMEWORKS,
    PROXY,
    BUNDLE,
    CONTAINER,
    GRIDENGINE,
    SLURM,
    SHARED_FOLDER,
    HEALTH,
    SYSTEM_PACKAGES,
)
