"""Removing the examples that we installed. Users' own files in that folder stay."""

from __future__ import annotations

from ..._removal.context import Removal


def remove(removal: Removal) -> None:
    removal.delete(*removal.examples)
