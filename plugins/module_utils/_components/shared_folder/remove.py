"""Removing the shared folder."""

from __future__ import annotations

from ..._removal.context import Removal


def remove(removal: Removal) -> None:
    pass
