"""The table of files in security.md, made from the components' footprints."""

from __future__ import annotations

from plugins.module_utils._base.footprint import EVERYTHING, Folder, Group, Item, Mention
from plugins.module_utils._components.footprints import FOOTPRINTS

_HEADER = "| Path | Holds |"


def _name(item: Item) -> str:
    if isinstance(item, Mention):
        return item.text
    if not isinstance(item, Folder):
        # The folder of a path that starts with */ depends on the site.
        return f"`{item.path.removeprefix('*/')}`"
    if item.ours and item.ours != EVERYTHING:
        return ", ".join(f"`{item.path}/{name}`" for name in item.ours)
    return f"`{item.path}/`"


def _row(group: Group) -> str:
    return f"| {', '.join(map(_name, group.items))} | {group.holds} |"


def table() -> str:
    rows = [_row(group) for footprint in FOOTPRINTS for group in footprint.groups]
    return "\n".join([_HEADER, "|---|---|", *rows]) + "\n"


def security_page(present: str) -> str:
    """The page is written by hand down to the table, which ends it."""
    return present[: present.index(_HEADER)] + table()
