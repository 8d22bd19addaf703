"""Removing the shared folder's export or mount. Its data stays, and our files go with the footprint."""

from __future__ import annotations

from ..._removal.context import Removal
from . import mounted, node, record
from .work import Work


def in_use(removal: Removal) -> list[str]:
    """What would lose the folder, in the words of a list of running jobs."""
    found = record.read()
    if found is None:
        return []
    path = found.share.path
    if found.share.serves:
        return [] if removal.all_members_leave else [f"any on the members that stay, which would lose {path}"]
    return [f"{one} in {path}" for one in mounted.users(path)] if mounted.is_mounted(path) else []


def remove(removal: Removal) -> None:
    """It gets here only if nothing uses the folder, or with consent."""
    if found := record.read():
        node.leave(Work(removal.check_mode, removal.done), found, under_users=True)
