"""Planning its own checks."""

from __future__ import annotations

from ....module_utils._components.health.footprint import FOOTPRINT
from ..component import Cluster, Component, Stage
from .model import HealthPlan


class Health(Component[HealthPlan]):
    name, stage, footprint = "health", Stage.SCHEDULER, FOOTPRINT

    def plan(self, cluster: Cluster) -> dict[str, HealthPlan]:
        return {}
