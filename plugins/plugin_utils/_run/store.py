"""What one run of a playbook knows, kept in files on the controller.

Facts would be copied into every host's variables for every task. Here each step reads only what it needs.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote


class Store:
    """JSON values by kind and key. Ansible's workers may use it at the same time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, kind: str, key: str) -> Path:
        return self.folder / kind / f"{quote(key, safe='')}.json"

    def put(self, kind: str, key: str, value: Any) -> None:
        path = self._path(kind, key)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".draft", delete=False) as draft:
            draft.write(json.dumps(value))
        os.replace(draft.name, path)

    def get(self, kind: str, key: str, default: Any = None) -> Any:
        try:
            return json.loads(self._path(kind, key).read_text())
        except FileNotFoundError:
            return default

    def once(self, kind: str, key: str, make: Callable[[], Any]) -> Any:
        """A value that is the same for all hosts, and so is made only for the first that asks. The others wait."""
        if (value := self.get(kind, key)) is None:
            self._path(kind, key).parent.mkdir(parents=True, exist_ok=True)
            with self._path(kind, key).with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if (value := self.get(kind, key)) is None:
                    self.put(kind, key, value := make())
        return value

    def names(self, kind: str) -> list[str]:
        return sorted(unquote(path.stem) for path in (self.folder / kind).glob("*.json"))

    def all(self, kind: str) -> dict[str, Any]:
        return {key: self.get(kind, key) for key in self.names(kind)}

    def drop(self, kind: str, key: str) -> None:
        self._path(kind, key).unlink(missing_ok=True)

    def clear(self, kind: str = "") -> None:
        shutil.rmtree(self.folder / kind, ignore_errors=True)
