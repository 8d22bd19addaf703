"""What one node's removal knows, and the list of what it has done."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._components import config_files
from .._components.config_files import Entry


@dataclass(frozen=True)
class CellUse:
    """What the nodes of the run know of their Grid Engine cell, taken together."""

    is_ours: bool = False
    has_other_queues: bool = False


@dataclass(frozen=True)
class Removal:
    roster: dict[str, Any]
    # The inventory names of all nodes that this run removes.
    leaving: Collection[str]
    check_mode: bool
    with_packages: bool = False
    examples: Sequence[str] = ()
    cell_use: CellUse = field(default_factory=CellUse)
    # The steps that were done, or in check mode would be.
    done: list[str] = field(default_factory=list)
    # What stays behind, and the administrator must be told of.
    notes: list[str] = field(default_factory=list)

    @property
    def all_members_leave(self) -> bool:
        """What the members share, such as a queue or a home, must stay while any of them does."""
        return all(member["name"] in self.leaving for member in self.roster.get("members", []))

    @property
    def leaving_addresses(self) -> list[str]:
        return [member["address"] for member in self.roster.get("members", []) if member["name"] in self.leaving]

    def delete(self, *paths: str) -> bool:
        """Delete files, and return whether there were any."""
        changes = config_files.apply([Entry(path, absent=True) for path in paths], self.check_mode)
        self.done.extend(f"delete {change.path}" for change in changes)
        return bool(changes)

    def remove_blocks(self, *paths: str) -> None:
        changes = config_files.apply([Entry(path, block="") for path in paths], self.check_mode)
        self.done.extend(f"restore {change.path}" for change in changes)
