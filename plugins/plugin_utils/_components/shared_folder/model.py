"""A node's plan for the shared folder."""

from __future__ import annotations

from dataclasses import dataclass

from ....module_utils._components.shared_folder.record import Share


@dataclass(frozen=True)
class SharedFolderPlan:
    # What the node is to have, and what it must give up for that.
    share: Share | None
    gives_up: Share | None = None
    # Whether it has the share already, and that works.
    is_settled: bool = False
