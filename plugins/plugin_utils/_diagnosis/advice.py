"""Remedies that depend on whose cluster it is."""

from __future__ import annotations

from .._plan.model import Plan


def site_or(plan: Plan, by_hand: str) -> str:
    """`site` would rebuild a cluster that someone else made, so there it is no remedy."""
    return f"Run site, or {by_hand}" if plan.proof.managed else by_hand[0].upper() + by_hand[1:]
