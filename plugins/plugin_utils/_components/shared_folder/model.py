"""A node's plan for the shared folder."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class SharedFolderPlan:
    pass
