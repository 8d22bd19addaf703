"""A node's plan for the proxy."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class ProxyPlan:
    # False where our settings are only to be removed.
    active: bool
    jobs_get: str
    variables: dict[str, str]
    # Besides the members.
    bypass: list[str]
