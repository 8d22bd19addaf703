"""A node's plan for the tools of those who train."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class JobToolsPlan:
    packages: list[str]
