"""Fingerprints of the files in the footprints, so that a node which has them right is not sent them again.

A fingerprint is one of:

    MODE DIGEST             a file
    link TARGET             a symbolic link
    absent                  nothing is there
    block top DIGEST        our block, at the top of a file
    block inside DIGEST     our block, further down
    no block                a file without our block, or no file
    (empty)                 anything else, such as a damaged block or a file that cannot be read
"""

from __future__ import annotations

import glob
import hashlib
import os
import stat
from collections.abc import Iterable, Mapping

from .._base import files
from .._base.errors import NodeError
from .._base.footprint import Block, File, Folder, Link, Unit, items_of
from .._components.config_files import Entry
from .._components.footprints import FOOTPRINTS

# Every name in these is reported, so a name that is not reported does not exist.
FOLDERS = tuple(folder.path for folder in items_of(FOOTPRINTS, Folder) if folder.surveyed)
_UNKNOWN = ""
_ABSENT = "absent"
_NO_BLOCK = "no block"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _text_digest(text: str) -> str:
    return digest(text.encode(errors="surrogateescape"))


def fingerprint(path: str) -> str:
    """The fingerprint of a file or link that is wholly ours."""
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return f"link {os.readlink(path)}"
        if stat.S_ISREG(mode):
            with open(path, "rb") as source:
                return f"{stat.S_IMODE(mode):04o} {digest(source.read())}"
    except FileNotFoundError:
        return _ABSENT
    except OSError:
        return _UNKNOWN
    return _UNKNOWN


def _block_fingerprint(path: str) -> str:
    """The fingerprint of our block in a file. The site's lines have no part in the digest."""
    if os.path.exists(path) and not os.path.isfile(path):
        return _UNKNOWN
    try:
        text = files.read(path) or ""
        _, block, _ = files.split_block(text, path)
    except (OSError, NodeError):
        return _UNKNOWN
    if block is None:
        return _NO_BLOCK
    # Writing the same block again shows whether its markers and its position are as we would leave them.
    if files.with_block(text, block, path, first=True) == text:
        return f"block top {_text_digest(block.rstrip())}"
    if files.with_block(text, block, path) == text:
        return f"block inside {_text_digest(block.rstrip())}"
    return _UNKNOWN


def _expand(pattern: str) -> list[str]:
    """The paths that a footprint's path stands for. Those that depend on the site are the caller's to find."""
    if not os.path.isabs(pattern):
        return []
    if "*" in pattern:
        return glob.glob(pattern)
    return [pattern]


def _whole_paths() -> list[str]:
    found = [path for file in items_of(FOOTPRINTS, File) if not file.secret for path in _expand(file.path)]
    found += [link.path for link in items_of(FOOTPRINTS, Link)]
    for unit in items_of(FOOTPRINTS, Unit):
        found += [unit.path, unit.enabling_link]
    return found


def _folder_fingerprints(folder: str) -> dict[str, str]:
    try:
        return {f"{folder}/{name}": fingerprint(f"{folder}/{name}") for name in os.listdir(folder)}
    except FileNotFoundError:
        return {}
    except OSError:
        return {folder: _UNKNOWN}


def fingerprints(located: Iterable[str] = ()) -> dict[str, str]:
    """This node's fingerprints, by path. `located` are further files with a block of ours, such as Open MPI's."""
    found = {path: fingerprint(path) for path in _whole_paths()}
    for folder in FOLDERS:
        found.update(_folder_fingerprints(folder))
    with_blocks = [path for block in items_of(FOOTPRINTS, Block) for path in _expand(block.path)]
    for path in (*with_blocks, *located):
        found[path] = _block_fingerprint(path)
    return found


def _has_only(folder: str, names: Iterable[str], found: Mapping[str, str]) -> bool:
    present = {os.path.basename(path) for path in found if os.path.dirname(path) == folder and found[path] != _ABSENT}
    return folder in FOLDERS and present <= set(names)


def _right_fingerprints(entry: Entry, content_digest: str | None) -> list[str]:
    """The fingerprints with which an entry for a whole file or a block needs no change."""
    if entry.block is None:
        return [f"{entry.file_mode:04o} {content_digest or _text_digest(entry.content or '')}"]
    if not entry.block.strip():
        return [_NO_BLOCK]
    block_digest = _text_digest(entry.block.rstrip())
    if entry.first:
        return [f"block top {block_digest}"]
    return [f"block top {block_digest}", f"block inside {block_digest}"]


def matches(entry: Entry, found: Mapping[str, str], content_digest: str | None = None) -> bool:
    """Whether `config_files.apply` would surely change nothing for this entry, on the node where `found` was taken.

    `content_digest` stands in for the digest of the content, and a binary one needs it. To mark a path as changed
    since the survey, map it to the empty string: it then matches nothing.
    """
    folder, seen = os.path.dirname(entry.path), found.get(entry.path)
    if not found or _UNKNOWN in (seen, found.get(folder)):
        return False
    if entry.absent:
        return seen == _ABSENT or (seen is None and folder in FOLDERS)
    if entry.link is not None:
        return seen == f"link {entry.link}"
    if entry.only is not None:
        return _has_only(entry.path, entry.only, found)
    if entry.keep_copy and not matches(entry.kept_copy(), found):
        return False
    return seen in _right_fingerprints(entry, content_digest)
