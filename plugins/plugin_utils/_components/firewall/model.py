"""A node's plan for the firewall."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class FirewallPlan:
    kind: str
    zone: str
    add: bool
    withdraw: bool
