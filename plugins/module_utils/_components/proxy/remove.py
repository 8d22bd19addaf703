"""Removing the proxy's settings, and its certificate from the system's store."""

from __future__ import annotations

from ..._removal.context import Removal
from . import settings


def remove(removal: Removal) -> None:
    changed = settings.apply(url=None, authority=None, bypass=[], jobs={}, check_mode=removal.check_mode)
    removal.done.extend(f"delete {path}" for path in changed)
