"""A node's plan for its own checks."""

from __future__ import annotations

from dataclasses import dataclass

from ....module_utils._components.health.stored import Upkeep


@dataclass(frozen=True)
class HealthPlan:
    # None where the node does not check itself.
    settings: Upkeep | None = None
    # The programs that our slurm.conf names.
    has_hooks: bool = False
    has_timer: bool = False
