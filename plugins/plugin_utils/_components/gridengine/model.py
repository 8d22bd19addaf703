"""A node's plan for Grid Engine."""

from __future__ import annotations

from dataclasses import dataclass

from ..limits.model import LimitsPlan


@dataclass(frozen=True)
class GridEnginePlan:
    root: str
    cell: str
    master: str
    makes_cell: bool
    configures: bool
    daemons: list[str]
    packages: list[str]
    slots: int
    limits: LimitsPlan
    # The slots of a node in gpufull.
    whole_node: int
