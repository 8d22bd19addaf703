"""A node's plan for the limits."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class LimitsPlan:
    nofile: int
    memlock_kib: int | None
