"""Moves every path of the node-side code into a temporary folder. The guard then refuses the machine's own paths."""

from dataclasses import replace

from plugins.module_utils._base import paths
from plugins.module_utils._base.footprint import Link, Mention
from plugins.module_utils._components import guard
from plugins.module_utils._components.footprints import FOOTPRINTS
from plugins.module_utils._removal import declared
from plugins.module_utils._survey import fingerprints


def _moved(item, root):
    # A path that starts with */ depends on the site.
    if isinstance(item, Mention) or item.path.startswith("*/"):
        return item
    if isinstance(item, Link):
        return Link(f"{root}{item.path}", f"{root}{item.target_folder}")
    return replace(item, path=f"{root}{item.path}")


def move_to(root, monkeypatch):
    for name, value in vars(paths).copy().items():
        if name.isupper() and isinstance(value, str):
            monkeypatch.setattr(paths, name, f"{root}{value}")
    moved = []
    for footprint in FOOTPRINTS:
        groups = [replace(group, items=[_moved(item, root) for item in group.items]) for group in footprint.groups]
        moved.append(replace(footprint, groups=groups))
    for module in (guard, declared, fingerprints):
        monkeypatch.setattr(module, "FOOTPRINTS", moved)
    monkeypatch.setattr(fingerprints, "FOLDERS", [f"{root}{folder}" for folder in fingerprints.FOLDERS])
