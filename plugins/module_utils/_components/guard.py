"""Writing and deleting only what a footprint declares.

A path that is in no footprint would survive `remove` and be missing from the manual. Refusing it makes the omission
fail on the first run.
"""

from __future__ import annotations

import os
import shutil
from fnmatch import fnmatchcase
from typing import Any

from .._base import files
from .._base.errors import NodeError
from .._base.footprint import EVERYTHING, Block, File, Folder, Link, Unit, items_of
from .footprints import FOOTPRINTS


def _refusal(path: str, action: str) -> NodeError:
    return NodeError(
        f"ringup.cluster refuses to {action} {path}, since no component's footprint allows it. "
        "This is a bug in the collection: add the path to the component's footprint.py."
    )


def _is_in_our_folder(path: str) -> bool:
    return any(folder.owns(path) for folder in items_of(FOOTPRINTS, Folder))


def check(path: str) -> None:
    """Fail unless the path is wholly ours, so that we may replace or delete it."""
    plain = os.path.normpath(path)
    patterns = [file.path for file in items_of(FOOTPRINTS, File)]
    patterns += [link.path for link in items_of(FOOTPRINTS, Link)]
    for unit in items_of(FOOTPRINTS, Unit):
        patterns += [unit.path, unit.enabling_link]
    if not (_is_in_our_folder(plain) or any(fnmatchcase(plain, pattern) for pattern in patterns)):
        raise _refusal(path, "write or delete")


def check_block(path: str) -> None:
    """Fail unless we may keep a marked block in the file."""
    plain = os.path.normpath(path)
    if not (_is_in_our_folder(plain) or any(fnmatchcase(plain, block.path) for block in items_of(FOOTPRINTS, Block))):
        raise _refusal(path, "keep a block in")


def check_folder(path: str) -> None:
    """Fail unless everything in the folder is ours."""
    plain = os.path.normpath(path)
    wholly_ours = [folder.path for folder in items_of(FOOTPRINTS, Folder) if folder.ours == EVERYTHING]
    if not (plain in wholly_ours or _is_in_our_folder(plain)):
        raise _refusal(path, "empty")


def write(path: str, text: str, mode: int | None = None) -> None:
    check(path)
    files.write(path, text, mode)


def write_state(path: str, version: int, /, **state: Any) -> None:
    check(path)
    files.write_state(path, version, **state)


def remove(path: str) -> None:
    """Delete a file, if it exists."""
    check(path)
    files.remove(path)


def remove_tree(path: str, ignore_errors: bool = False) -> None:
    check_folder(path)
    shutil.rmtree(path, ignore_errors=ignore_errors)
