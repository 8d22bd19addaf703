"""Listing this node's files, each with its digest and its history."""

from __future__ import annotations

import hashlib
import os
import stat
import time
from collections.abc import Collection, Sequence

from ....module_utils._base import files
from ....module_utils._base.mounts import network_sources
from .. import cluster
from . import versions
from .entries import FILE, FOLDER, LEFT_OUT, LINK, SPECIAL, TEMPORARY_PREFIX, UNREADABLE, Entry, Tree, folders_above
from .ledger import Ledger, Record

MOUNTINFO = "/proc/self/mountinfo"
# Some file systems keep times in whole seconds, so a file that is younger than this can change and keep its stamp.
_SETTLED_NS = 2 * 10**9


def _digest(path: str, kind: str) -> str:
    digest = hashlib.sha256(kind.encode())
    if kind == LINK:
        digest.update(os.fsencode(os.readlink(path)))
    else:
        with open(path, "rb") as source:
            while block := source.read(2**20):
                digest.update(block)
    return digest.hexdigest()[:32]


def _with_content(path: str, info: os.stat_result, ledger: Ledger, source: Entry | None) -> Entry:
    entry = Entry(
        LINK if stat.S_ISLNK(info.st_mode) else FILE, stat.S_IMODE(info.st_mode), info.st_size, info.st_mtime_ns
    )
    # `cp -p` and tar set the mtime back. Nothing can do that to the ctime.
    stamp = f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"
    known = ledger.get(path)
    if known and known.stamp == stamp:
        digest = known.digest
    elif source and (source.size, source.mtime_ns) == (entry.size, entry.mtime_ns):
        digest = source.digest
    else:
        if time.time_ns() - info.st_ctime_ns < _SETTLED_NS:
            stamp = ""
        digest = _digest(path, entry.kind)
    if not known:
        history: Sequence[str] = versions.derive(digest)
    elif known.digest == digest:
        history = known.history
    else:
        history = versions.derive(digest, known.history)
    ledger.put(path, Record(stamp, digest, history))
    return entry._replace(digest=digest, history=history)


def look(path: str, ledger: Ledger, follow: bool = False, source: Entry | None = None) -> Entry | None:
    """What is at `path`, if anything.

    With `follow`, a link to a folder counts as a folder. `source` is what rsync has just copied there, which saves
    reading the file.
    """
    try:
        info = os.stat(path) if follow and os.path.isdir(path) else os.lstat(path)
        if stat.S_ISDIR(info.st_mode):
            return Entry(FOLDER, stat.S_IMODE(info.st_mode))
        if stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
            return _with_content(path, info, ledger, source)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        return Entry(UNREADABLE, reason=str(error.strerror))
    return Entry(SPECIAL)


class Lister:
    def __init__(self, roots: Collection[str], ledger: Ledger) -> None:
        self._ledger = ledger
        self._roots = set(roots)
        self._above_roots = {folder for root in roots for folder in folders_above(root)}
        self._home = os.path.realpath(cluster.own_account().pw_dir)
        self._state_folder = os.path.realpath(cluster.state_folder())
        self._mounts = network_sources(files.peek(MOUNTINFO))

    def tree(self, root: str) -> Tree:
        tree: Tree = {}
        for path in (*folders_above(root), root):
            entry = look(path, self._ledger, follow=True)
            if entry:
                tree[path] = entry
            if not entry or entry.kind != FOLDER:
                return tree
        folders = [root]
        while folders:
            folder = folders.pop()
            try:
                content = self._content(folder)
            except FileNotFoundError:
                del tree[folder]
            except OSError as error:
                tree[folder] = Entry(UNREADABLE, reason=str(error.strerror))
            else:
                tree.update(content)
                folders += [path for path, entry in content.items() if entry.kind == FOLDER]
        return tree

    def _content(self, folder: str) -> Tree:
        content = {}
        real_folder = os.path.realpath(folder)
        for name in sorted(os.listdir(folder)):
            path = f"{folder}/{name}"
            if name == "__pycache__" or name.startswith(TEMPORARY_PREFIX) or self._belongs_to_another_root(path):
                continue
            # Before any stat, which would block on a dead file server.
            reason = self._reason_to_leave_out(real_folder, name)
            entry = Entry(LEFT_OUT, reason=reason) if reason else look(path, self._ledger)
            if entry:
                content[path] = entry
        return content

    def _belongs_to_another_root(self, path: str) -> bool:
        return path in self._roots or (path in self._above_roots and os.path.islink(path))

    def _reason_to_leave_out(self, real_folder: str, name: str) -> str:
        # Another node's .ssh could lock the user out.
        if real_folder == self._home and name.startswith("."):
            return "hidden in the home folder"
        if f"{real_folder}/{name}" == self._state_folder:
            return "ringup's own records"
        if self._mounts.get(f"{real_folder}/{name}"):
            return "a network mount"
        return ""
