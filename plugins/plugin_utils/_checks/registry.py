"""All checks. docs/architecture.md says how to add one."""

from __future__ import annotations

from enum import Enum, auto

from . import gpu_state, health, link_speed, ports, running_jobs, shared_folder
from .burn_in import check as burn_in
from .check import Check
from .collectives import check as collectives
from .job_view import check as job_view
from .launch_trial import check as launch_trial
from .launches import check as launches
from .mesh import check as mesh
from .rdma import check as rdma
from .slurm import check as slurm


class Layer(Enum):
    """What a check is about, from the bottom up. `precedence.py` says how a layer's faults hide those above it."""

    HARDWARE = auto()
    NETWORK = auto()
    FABRIC = auto()
    SETUP = auto()
    STORAGE = auto()
    SCHEDULER = auto()
    LAUNCHER = auto()
    LOAD = auto()
    WORK = auto()
    SPEED = auto()
    JOBS = auto()


CHECKS: tuple[tuple[Layer, Check], ...] = (
    (Layer.HARDWARE, health.CHECK),
    (Layer.NETWORK, ports.CHECK),
    (Layer.NETWORK, mesh.CHECK),
    (Layer.FABRIC, rdma.CHECK),
    (Layer.SETUP, job_view.CHECK),
    (Layer.STORAGE, shared_folder.CHECK),
    (Layer.SCHEDULER, slurm.CHECK),
    (Layer.LAUNCHER, launch_trial.CHECK),
    (Layer.LOAD, burn_in.CHECK),
    (Layer.LOAD, collectives.CHECK),
    (Layer.WORK, launches.CHECK),
    (Layer.WORK, gpu_state.CHECK),
    (Layer.SPEED, link_speed.CHECK),
    (Layer.JOBS, running_jobs.CHECK),
)
STEPS = {part.step.name: part.step for _, check in CHECKS for part in check.parts}


def checks_of(layer: Layer) -> list[Check]:
    return [check for own, check in CHECKS if own is layer]
