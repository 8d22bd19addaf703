"""Which scheduler a launch goes through."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .base import Scheduler
from .direct import Direct
from .gridengine.cell import Cell
from .gridengine.scheduler import GridEngineScheduler
from .slurm.allocation import Order
from .slurm.scheduler import SlurmScheduler


def choose_scheduler(queue: Mapping[str, Any] | None, python: str, ssh_port: int | None) -> Scheduler:
    """`queue` holds Grid Engine's `root`, `cell` and `wait`, or the fields of Slurm's `Order`. Without it, none."""
    if queue and "names" in queue:
        return SlurmScheduler(Order(**queue))
    if queue:
        return GridEngineScheduler(Cell(queue["root"], queue["cell"]), int(queue["wait"]))
    return Direct(python, ssh_port)
