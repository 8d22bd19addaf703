"""Removing what the footprints declare, except for the items that a component removes itself."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil
from collections.abc import Sequence

from .._base import paths
from .._base.commands import run
from .._base.footprint import Block, File, Folder, Link, Unit, items_of
from .._components.footprints import FOOTPRINTS
from .context import Removal


def _goes_with_a_folder(path: str) -> bool:
    """Such a path is left for `clear_folders`, so that state files outlast what they describe."""
    return any(folder.owns(path) for folder in items_of(FOOTPRINTS, Folder))


def _units() -> list[Unit]:
    return [unit for unit in items_of(FOOTPRINTS, Unit) if not unit.custom_removal]


def stop_units(removal: Removal) -> None:
    """systemd would go on listing an active unit whose file is gone."""
    for unit in _units():
        if os.path.exists(unit.path) and not removal.check_mode:
            run(["systemctl", "stop", unit.name])


def remove_files(removal: Removal) -> None:
    """Remove the blocks, links, units and files that lie outside our own folders."""
    for block in items_of(FOOTPRINTS, Block):
        if not (block.custom_removal or _goes_with_a_folder(block.path)):
            removal.remove_blocks(block.path)
    for link in items_of(FOOTPRINTS, Link):
        if os.path.islink(link.path) and os.readlink(link.path).startswith(link.target_folder):
            removal.delete(link.path)
    for unit in _units():
        removal.delete(unit.path, unit.enabling_link)
    for file in items_of(FOOTPRINTS, File):
        if not (file.custom_removal or _goes_with_a_folder(file.path)):
            removal.delete(*sorted(glob.glob(file.path)))


def _remove_if_empty(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.rmdir(folder)


def _clear(removal: Removal, folder: str, patterns: Sequence[str]) -> None:
    inside = sorted({path for pattern in patterns for path in glob.glob(f"{folder}/{pattern}")})
    if inside:
        removal.done.append(f"empty {folder}")
    if removal.check_mode:
        return
    for path in inside:
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)
    _remove_if_empty(folder)


def clear_folders(removal: Removal) -> None:
    """Delete our names in each folder. Several components may have names in one."""
    patterns: dict[str, list[str]] = {}
    for folder in items_of(FOOTPRINTS, Folder):
        if folder.ours and not _goes_with_a_folder(folder.path):
            patterns.setdefault(folder.path, []).extend(folder.ours)
    # /etc/ringup comes last, since it holds the state that a second run needs.
    for path in sorted(patterns, key=lambda path: (path == paths.ETC, path)):
        _clear(removal, path, patterns[path])


def remove_empty_folders() -> None:
    # In reverse order, a folder comes before its parent.
    for path in sorted({folder.path for folder in items_of(FOOTPRINTS, Folder)}, reverse=True):
        _remove_if_empty(path)
