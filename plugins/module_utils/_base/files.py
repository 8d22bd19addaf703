"""Reading and replacing files so that none is ever seen half written."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import stat
import tempfile
from collections.abc import Callable
from typing import Any

from .errors import NodeError

BEGIN = "# BEGIN ringup.cluster: this block is rewritten by Ansible"
END = "# END ringup.cluster"
# This marker lets us restore the file byte for byte. dpkg compares a configuration file with its own checksum.
_END_OF_UNENDED = f"{END}: the line before this block had no newline"


def read(path: str) -> str | None:
    """The text of a file with every byte kept, or None if there is no such file."""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape", newline="") as source:
            return source.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def peek(path: str) -> str:
    """The stripped text of a file, or an empty string if it cannot be read. Use it for facts that are optional."""
    try:
        with open(path, encoding="utf-8", errors="replace") as source:
            return source.read().strip()
    except OSError:
        return ""


def make_folders(path: str, mode: int = 0o755) -> None:
    """Make a folder and its parents with the given mode, whatever the umask."""
    if not os.path.isdir(path):
        make_folders(os.path.dirname(path), mode)
        with contextlib.suppress(FileExistsError):
            os.mkdir(path)
            os.chmod(path, mode)


def write(
    path: str,
    text: str,
    mode: int | None = None,
    validate: Callable[[str], object] | None = None,
    uid: int | None = None,
) -> None:
    """Replace a file in one step. It keeps its owner and its mode, unless they are given."""
    path = os.path.realpath(path)
    make_folders(os.path.dirname(path))
    data = text.encode(errors="surrogateescape")
    old = os.stat(path) if os.path.exists(path) else None
    if mode is None:
        mode = stat.S_IMODE(old.st_mode) if old else 0o644
    handle, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".ringup-")
    try:
        with os.fdopen(handle, "wb") as out:
            out.write(data)
            out.flush()
            if old and os.geteuid() == 0:
                os.fchown(handle, old.st_uid, old.st_gid)
            if uid is not None:
                os.fchown(handle, uid, -1)
            os.fchmod(handle, mode)
            os.fsync(handle)
        if validate:
            validate(draft)
        _replace(draft, path, data)
    finally:
        remove(draft)


def _replace(draft: str, path: str, data: bytes) -> None:
    try:
        os.replace(draft, path)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        # A bind-mounted file, such as a container's /etc/hosts, can only be written in place.
        with open(path, "r+b") as out:
            out.write(data)
            out.truncate()


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def split_block(text: str, path: str) -> tuple[str, str | None, str]:
    """The text before our marked block, the block's content (None without one) and the text after it."""
    lines = text.splitlines(keepends=True)
    known = (BEGIN, END, _END_OF_UNENDED)
    marks = [(number, line.rstrip()) for number, line in enumerate(lines) if line.rstrip() in known]
    if not marks:
        return text, None, ""
    if [mark for _, mark in marks] not in ([BEGIN, END], [BEGIN, _END_OF_UNENDED]):
        raise NodeError(f"{path} has a damaged ringup.cluster block. Delete the block with its BEGIN and END lines.")
    first, last = marks[0][0], marks[1][0]
    before, after = "".join(lines[:first]), "".join(lines[last + 1 :])
    if marks[1][1] == _END_OF_UNENDED and not after:
        before = before.removesuffix("\n")
    return before, "".join(lines[first + 1 : last]), after


def without_block(text: str, path: str) -> str:
    before, _, after = split_block(text, path)
    return before + after


def with_block(text: str, block: str, path: str, first: bool = False) -> str:
    """`text` with `block` as its marked block, at the top if `first`, else where it is. An empty block is removed."""
    before, _, after = split_block(text, path)
    if not block.strip():
        return before + after
    if first:
        before, after = "", before + after
    if before and not before.endswith("\n"):
        return f"{before}\n{BEGIN}\n{block.rstrip()}\n{_END_OF_UNENDED}\n{after}"
    return f"{before}{BEGIN}\n{block.rstrip()}\n{END}\n{after}"


def read_state(path: str, version: int) -> dict[str, Any]:
    """One of our JSON state files, or an empty dict if it is absent. A format later than `version` is refused."""
    text = read(path)
    if text is None:
        return {}
    try:
        state: dict[str, Any] = json.loads(text)
        found = int(state["format"])
    except (ValueError, KeyError, TypeError):
        raise NodeError(f"{path} is damaged. Delete it and run ringup.cluster.site on all nodes.") from None
    if found > version:
        raise NodeError(f"{path} has format {found}, from a later ringup.cluster. Upgrade the collection.")
    return state


def state_text(version: int, /, **state: Any) -> str:
    return json.dumps({"format": version, **state}, indent=1, sort_keys=True) + "\n"


def write_state(path: str, version: int, /, **state: Any) -> None:
    write(path, state_text(version, **state))
