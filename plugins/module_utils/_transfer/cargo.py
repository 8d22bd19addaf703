"""A folder of large files with known checksums. Only root can write it, and a file gets its name only when whole."""

from __future__ import annotations

import hashlib
import os
import pwd
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from .._base import files
from .._base.errors import NodeError

BLOCK = 2**22
_SPARE = 64 * 2**20


def blocks(path: str) -> Iterator[bytes]:
    with open(path, "rb") as source:
        while block := source.read(BLOCK):
            yield block


def sha256(path: str) -> str:
    """A file's checksum, or an empty string if there is no such file."""
    checksum = hashlib.sha256()
    try:
        for block in blocks(path):
            checksum.update(block)
    except FileNotFoundError:
        return ""
    return checksum.hexdigest()


@dataclass(frozen=True)
class Cargo:
    folder: str
    checksums: dict[str, str]
    sizes: dict[str, int]

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Cargo:
        if bad := [name for name in data["checksums"] if "/" in name or name.startswith(".")]:
            raise NodeError(f"{bad[0]!r} is no name for a file in {data['folder']}.")
        return cls(**data)

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def _seal(self, name: str) -> str:
        info = os.stat(self.path(name))
        return f"{self.checksums[name]} {info.st_size} {info.st_mtime_ns}"

    def has(self, name: str) -> bool:
        """Whether the file is there with the right checksum. A note beside a checked file saves reading it again."""
        if not os.path.exists(self.path(name)):
            return False
        if files.peek(self.path(f".{name}.checked")) != self._seal(name):
            if sha256(self.path(name)) != self.checksums[name]:
                return False
            files.write(self.path(f".{name}.checked"), self._seal(name))
        return True

    def lacking(self) -> list[str]:
        """The names of the files that are missing. Fails if the disk has no room for them."""
        files.make_folders(self.folder)
        names = [name for name in self.checksums if not self.has(name)]
        needed, free = sum(self.sizes[name] for name in names), shutil.disk_usage(self.folder).free
        if names and needed + _SPARE > free:
            raise NodeError(
                f"{self.folder} needs {(needed + _SPARE) >> 20} MiB, and its disk has {free >> 20} MiB free. Make room",
                finding="disk-full",
            )
        return names

    def take(self, name: str, data: Iterable[bytes]) -> None:
        draft, checksum = self.path(f".{name}.part"), hashlib.sha256()
        try:
            with open(draft, "wb") as out:
                os.fchmod(out.fileno(), 0o644)
                for block in data:
                    checksum.update(block)
                    out.write(block)
                out.flush()
                os.fsync(out.fileno())
            if checksum.hexdigest() != self.checksums[name]:
                raise NodeError(f"{name} did not arrive whole, and was thrown away.", finding="broken-copy")
            os.replace(draft, self.path(name))
        finally:
            files.remove(draft)
        files.write(self.path(f".{name}.checked"), self._seal(name))

    def open_inbox(self, login_user: str) -> str:
        """Make the folder into which Ansible's login user may put what the controller sends."""
        inbox = f"{self.folder}.inbox"
        shutil.rmtree(inbox, ignore_errors=True)
        files.make_folders(inbox, 0o700)
        os.chown(inbox, pwd.getpwnam(login_user).pw_uid, -1)
        return inbox

    def empty_inbox(self) -> None:
        """Take over the inbox's files. They are copied, since the sender could still change a file that was moved."""
        inbox = f"{self.folder}.inbox"
        try:
            for name in (name for name in self.checksums if os.path.isfile(f"{inbox}/{name}")):
                self.take(name, blocks(f"{inbox}/{name}"))
                os.unlink(f"{inbox}/{name}")
        finally:
            shutil.rmtree(inbox, ignore_errors=True)
