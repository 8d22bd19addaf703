"""Making a set of files, blocks, links and folders what they should be, in one pass."""

from __future__ import annotations

import base64
import os
import shlex
import stat
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .._base import files, paths
from .._base.commands import must
from .._base.errors import NodeError
from . import guard


@dataclass(frozen=True)
class Entry:
    path: str
    content: str | None = None
    block: str | None = None
    first: bool = False
    # Also store the block for the service that puts it back after a boot.
    keep_copy: bool = False
    link: str | None = None
    only: Sequence[str] | None = None
    absent: bool = False
    mode: str | None = None
    validate: str | None = None
    uid: int | None = None
    # A program, a unit or machine-written state. A diff names such a file and does not show its text.
    program: bool = False
    # The file is no text, and `content` holds it in Base64.
    binary: bool = False

    @property
    def file_mode(self) -> int:
        """The mode of a file that is wholly ours."""
        return int(self.mode or "0644", 8)

    def kept_copy(self) -> Entry:
        """The entry that `keep_copy` adds."""
        return Entry(f"{paths.BLOCKS}/{os.path.basename(self.path)}", block=self.block)


@dataclass(frozen=True)
class Change:
    path: str
    before: str
    after: str
    # If given, a diff shows this line in place of the texts.
    summary: str = ""

    def as_diff(self) -> dict[str, str]:
        if self.summary:
            return {"prepared": f"{self.summary}\n"}
        before, after = (text.encode(errors="replace").decode() for text in (self.before, self.after))
        return {"before_header": self.path, "after_header": self.path, "before": before, "after": after}


def result(changes: Sequence[Change], diff: bool) -> dict[str, Any]:
    """A module's result for these changes."""
    outcome: dict[str, Any] = {"changed": bool(changes), "changed_paths": [change.path for change in changes]}
    if diff:
        outcome["diff"] = [change.as_diff() for change in changes]
    return outcome


def _remove(path: str, check_mode: bool) -> list[Change]:
    if not os.path.lexists(path):
        return []
    change = Change(path, files.peek(path) + "\n", "")
    if not check_mode:
        # In a shared home, another node may have deleted it by now.
        files.remove(path)
    return [change]


def _link(path: str, target: str, check_mode: bool) -> list[Change]:
    if os.path.islink(path) and os.readlink(path) == target:
        return []
    if os.path.lexists(path):
        raise NodeError(f"{path} should become a link to {target}, but something else is there. Move it away.")
    if not check_mode:
        files.make_folders(os.path.dirname(path))
        os.symlink(target, path)
    return [Change(path, "", f"link to {target}\n")]


def _prune(folder: str, keep: Sequence[str], check_mode: bool) -> list[Change]:
    names = set(os.listdir(folder) if os.path.isdir(folder) else ()) - set(keep)
    return [change for name in sorted(names) for change in _remove(os.path.join(folder, name), check_mode)]


def _validate(entry: Entry, draft: str) -> None:
    if command := shlex.split(entry.validate or ""):
        must([word.replace("%s", draft) for word in command])


def _text(entry: Entry, check_mode: bool) -> list[Change]:
    before = files.read(entry.path)
    if entry.block is None:
        after = entry.content or ""
        if entry.binary:
            after = base64.b64decode(after).decode(errors="surrogateescape")
        mode: int | None = entry.file_mode
    else:
        after = files.with_block(before or "", entry.block, entry.path, entry.first)
        mode = int(entry.mode, 8) if entry.mode and before is None else None
        if not after:
            return _remove(entry.path, check_mode) if before else []
    if after == before and (mode is None or stat.S_IMODE(os.stat(entry.path).st_mode) == mode):
        return []
    if not check_mode:
        try:
            files.write(entry.path, after, mode, partial(_validate, entry), entry.uid)
        except OSError as error:
            raise NodeError(f"{entry.path} cannot be written, and is unchanged: {error.strerror}.") from None
    return [Change(entry.path, before or "", after)]


def _check(entry: Entry) -> None:
    if entry.absent or entry.link is not None:
        guard.check(entry.path)
    elif entry.only is not None:
        guard.check_folder(entry.path)
    elif entry.block is not None:
        guard.check_block(entry.path)
    else:
        guard.check(entry.path)


def _summarised(change: Change) -> Change:
    verb = "write" if change.after else "delete"
    return replace(change, summary=f"{verb} {change.path}")


def _apply_one(entry: Entry, check_mode: bool) -> list[Change]:
    if entry.absent:
        return _remove(entry.path, check_mode)
    if entry.link is not None:
        return _link(entry.path, entry.link, check_mode)
    if entry.only is not None:
        return _prune(entry.path, entry.only, check_mode)
    changes = _text(entry, check_mode)
    if entry.keep_copy:
        changes += map(_summarised, _text(entry.kept_copy(), check_mode))
    return changes


def apply(entries: Iterable[Entry], check_mode: bool, also_allowed: Collection[str] = ()) -> list[Change]:
    """Make the node match the entries, in their order.

    Nothing is written unless every path is in a footprint or in `also_allowed`, which is for paths that no pattern
    can describe.
    """
    entries = list(entries)
    for entry in entries:
        if entry.path not in also_allowed:
            _check(entry)
    changes: list[Change] = []
    for entry in entries:
        made = _apply_one(entry, check_mode)
        changes += map(_summarised, made) if entry.program else made
    return changes
