"""A node's plan for its own checks."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class HealthPlan:
    pass
