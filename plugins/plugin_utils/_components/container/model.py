"""A node's plan for the job container."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class ContainerPlan:
    engine: str
    packages: list[str]
