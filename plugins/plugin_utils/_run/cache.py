"""The controller's cache of wheels and packages, which a second cluster or a rebuilt node is served from."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from ...module_utils._base import files
from ...module_utils._base.errors import NodeError
from ...module_utils._components.frameworks.recipe import digest, pins_of
from ...module_utils._transfer.cargo import sha256

FORMAT = 1
Wheels = dict[str, str]


class Cache:
    """Wheels by their checksums, and lists of them by key. A list counts only while all its wheels are whole."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder).expanduser().absolute()

    def path(self, checksum: str) -> Path:
        if not checksum.isalnum():
            raise NodeError(f"{checksum!r} is no checksum.")
        return self.folder / "wheels" / checksum

    def has(self, checksum: str) -> bool:
        return sha256(str(self.path(checksum))) == checksum

    def add(self, name: str, checksum: str, fetch: Callable[[str], object]) -> None:
        if self.has(checksum):
            return
        self.path(checksum).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder, prefix=".incoming-") as folder:
            draft = os.path.join(folder, "wheel")
            fetch(draft)
            if sha256(draft) != checksum:
                raise NodeError(f"{name} did not reach the controller whole. Check the free space in {self.folder}.")
            os.replace(draft, self.path(checksum))

    def find(self, key: str, pins: list[str] | None = None) -> Wheels | None:
        """The list with these versions, or else the one saved last."""
        path = self.folder / "lists" / f"{key}-{digest(pins) if pins else 'latest'}.json"
        wheels: Wheels = files.read_state(str(path), FORMAT).get("wheels", {})
        return wheels if wheels and all(map(self.has, wheels.values())) else None

    def save(self, key: str, wheels: Mapping[str, str]) -> None:
        for name in ("latest", digest(pins_of(dict(wheels)))):
            files.write_state(str(self.folder / "lists" / f"{key}-{name}.json"), FORMAT, wheels=wheels)
