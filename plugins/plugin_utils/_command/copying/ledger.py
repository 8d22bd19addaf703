"""What this node remembers of the files that were pushed or pulled, in one state file for each folder.

Losing it is safe: the files then look as if they were written here, and so are not replaced.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from ....module_utils._base import files, paths
from ....module_utils._base.errors import NodeError
from .. import cluster


class Record(NamedTuple):
    # While the file has this stamp, it has this digest.
    stamp: str
    digest: str
    history: Sequence[str]


def _is_sound(record: Record) -> bool:
    return isinstance(record.history, list) and {type(version) for version in record.history} == {str}


def _read(page: str) -> dict[str, Record]:
    try:
        records = {name: Record(*one) for name, one in files.read_state(page, paths.COPIES_FORMAT)["files"].items()}
    except (NodeError, OSError, KeyError, TypeError, AttributeError):
        return {}
    return {name: record for name, record in records.items() if _is_sound(record)}


def _write(page: str, records: dict[str, Record]) -> None:
    """Not files.write, whose fsync would take minutes for a tree of many folders."""
    files.make_folders(os.path.dirname(page), 0o700)
    handle, draft = tempfile.mkstemp(dir=os.path.dirname(page))
    try:
        with os.fdopen(handle, "w", encoding="ascii") as out:
            out.write(files.state_text(paths.COPIES_FORMAT, files=records))
        os.replace(draft, page)
    finally:
        files.remove(draft)


class Ledger:
    """Changes are written at the end of its `with` block."""

    def __init__(self) -> None:
        # The home may be shared while the folders that are copied are not.
        self._folder = f"{cluster.state_folder()}/copies/{cluster.own_hostname()}"
        self._page_of: dict[str, str] = {}
        self._records: dict[str, dict[str, Record]] = {}
        self._changed: set[str] = set()

    def __enter__(self) -> Ledger:
        return self

    def __exit__(self, *_: object) -> None:
        for page in self._changed:
            with contextlib.suppress(OSError):
                _write(page, self._records[page])

    def _page(self, path: str) -> str:
        folder = os.path.dirname(path)
        if folder not in self._page_of:
            name = hashlib.sha256(os.fsencode(os.path.realpath(folder))).hexdigest()[:32]
            self._page_of[folder] = f"{self._folder}/{name}.json"
        page = self._page_of[folder]
        if page not in self._records:
            self._records[page] = _read(page)
        return page

    def get(self, path: str) -> Record | None:
        return self._records[self._page(path)].get(os.path.basename(path))

    def put(self, path: str, record: Record) -> None:
        if record != self.get(path):
            page = self._page(path)
            self._records[page][os.path.basename(path)] = record
            self._changed.add(page)
