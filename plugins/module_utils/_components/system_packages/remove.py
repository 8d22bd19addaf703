"""Releasing our holds, and on request purging the packages that we installed."""

from __future__ import annotations

from ..._platform.debian import purge
from ..._removal.context import Removal


def remove(removal: Removal) -> None:
    removal.done.extend(purge.release_holds(removal.check_mode))
    if removal.with_packages:
        spared_prefix = "gridengine-" if removal.cell_use.has_other_queues else ""
        removal.done.extend(purge.purge(spared_prefix, removal.check_mode))
