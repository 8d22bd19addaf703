"""The packages that the site wants wherever jobs run."""

from __future__ import annotations

from ....module_utils._components.system_packages.footprint import FOOTPRINT
from ..._plan.model import Changes
from ..component import Cluster, Component, Stage


class SystemPackages(Component[list[str]]):
    name, stage, footprint = "system_packages", Stage.APPLY, FOOTPRINT

    def plan(self, cluster: Cluster) -> dict[str, list[str]]:
        return {node.name: node.settings.system_packages for node in cluster.request.nodes}

    def packages(self, changes: Changes) -> list[str]:
        return changes.system_packages
