"""What a node tells about the files under a root, which is a path that the user named."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

FILE, LINK, FOLDER = "file", "link", "folder"
# These are never copied. They are listed so that nothing is copied over them or into them.
SPECIAL, UNREADABLE, LEFT_OUT = "socket, pipe or device", "unreadable", "left out"
# Our own markers and half-finished copies.
TEMPORARY_PREFIX = ".ringup-copy-"


class Entry(NamedTuple):
    kind: str
    mode: int = 0
    size: int = 0
    mtime_ns: int = 0
    # Only files and links have a digest and a history. See versions.py.
    digest: str = ""
    history: Sequence[str] = ()
    # Why it is unreadable or left out.
    reason: str = ""


# By absolute path: the folders above a root, the root, and all below it. A folder comes before its content.
Tree = dict[str, Entry]


def decode(tree: Mapping[str, Sequence[Any]]) -> Tree:
    """JSON turns an entry into a list."""
    return {path: Entry(*fields) for path, fields in tree.items()}


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(f"{folder.rstrip('/')}/")


def folders_above(path: str) -> list[str]:
    """From the top down, without `/`."""
    parent = os.path.dirname(path)
    return [] if parent == "/" else [*folders_above(parent), parent]


def folder_of(root: str, tree: Tree) -> str:
    """The folder in which rsync runs for this root."""
    return root if tree[root].kind == FOLDER else os.path.dirname(root)
