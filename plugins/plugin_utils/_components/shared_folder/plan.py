"""Planning the shared folder."""

from __future__ import annotations

from ....module_utils._components.shared_folder.footprint import FOOTPRINT
from ..component import Cluster, Component, Stage
from .model import SharedFolderPlan


class SharedFolder(Component[SharedFolderPlan]):
    name, stage, footprint = "shared_folder", Stage.SCHEDULER, FOOTPRINT

    def plan(self, cluster: Cluster) -> dict[str, SharedFolderPlan]:
        return {}
