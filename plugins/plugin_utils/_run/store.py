"""What one run of a playbook knows, kept in files on the controller.

Facts would be copied into every host's variables for every task. Here each step reads only what it needs.
Declare each `Table` and `Value` once, beside the code that writes it, and open it with `run[TABLE]`.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import quote, unquote

from ...module_utils._base.codec import decode, to_json

T = TypeVar("T")
_declared: set[str] = set()


@dataclass(frozen=True)
class _Declaration(Generic[T]):
    name: str
    kind: type[T]

    def __post_init__(self) -> None:
        if self.name in _declared:
            raise ValueError(f"The run's store has two declarations of {self.name!r}.")
        _declared.add(self.name)


class Table(_Declaration[T]):
    """Values of one type, each under a key. That is a host's name, unless a comment says otherwise."""


class Value(_Declaration[T]):
    """One value for the whole run."""


class Cell(Generic[T]):
    """One stored value. Ansible's workers may use it at the same time."""

    def __init__(self, path: Path, kind: type[T]) -> None:
        self._path, self._kind = path, kind

    def exists(self) -> bool:
        return self._path.exists()

    def need(self) -> T:
        """For a value that an earlier step must have stored."""
        return decode(self._kind, json.loads(self._path.read_text()))

    def get(self) -> T | None:
        try:
            return self.need()
        except FileNotFoundError:
            return None

    def put(self, value: T) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=self._path.parent, suffix=".draft", delete=False) as draft:
            draft.write(to_json(value))
        os.replace(draft.name, self._path)

    def once(self, make: Callable[[], T]) -> T:
        """The first worker that asks makes the value. The others wait for it."""
        if not self.exists():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not self.exists():
                    self.put(make())
        return self.need()

    def drop(self) -> None:
        self._path.unlink(missing_ok=True)


class Rows(Generic[T]):
    """The stored values of a table."""

    def __init__(self, folder: Path, kind: type[T]) -> None:
        self._folder, self._kind = folder, kind

    def _cell(self, key: str) -> Cell[T]:
        return Cell(self._folder / f"{quote(key, safe='')}.json", self._kind)

    def __contains__(self, key: str) -> bool:
        return self._cell(key).exists()

    def __getitem__(self, key: str) -> T:
        return self._cell(key).need()

    def get(self, key: str) -> T | None:
        return self._cell(key).get()

    def put(self, key: str, value: T) -> None:
        self._cell(key).put(value)

    def once(self, key: str, make: Callable[[], T]) -> T:
        return self._cell(key).once(make)

    def drop(self, key: str) -> None:
        self._cell(key).drop()

    def names(self) -> list[str]:
        return sorted(unquote(path.stem) for path in self._folder.glob("*.json"))

    def all(self) -> dict[str, T]:
        return {key: self[key] for key in self.names()}

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
