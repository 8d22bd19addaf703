"""The types in which a component declares what it puts on a node.

A footprint is static, and not a journal on the node, so that it also describes what an earlier release installed.
Keep a path in it for as long as any release that wrote it is supported.

A path may be a shell pattern. One that starts with `*/` depends on the site: the guard accepts it in any folder, and
the component's own code must find it for the survey and for `remove`.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeVar, Union

from . import paths

EVERYTHING = ("*", ".*")


@dataclass(frozen=True)
class File:
    """A file that is wholly ours."""

    path: str
    # It may hold a private key or a password, so the survey never reads it.
    secret: bool = False
    # The component's remove.py deletes it, because that takes a condition or a further step.
    custom_removal: bool = False


@dataclass(frozen=True)
class Block:
    """Our marked block in a file. All other lines belong to the site."""

    path: str
    custom_removal: bool = False


@dataclass(frozen=True)
class Link:
    """A symbolic link under a name that the site may use too. It is ours only if it points into `target_folder`."""

    path: str
    target_folder: str


@dataclass(frozen=True)
class Unit:
    """A systemd unit's file, and the link that enables it."""

    path: str
    custom_removal: bool = False

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def enabling_link(self) -> str:
        return f"{paths.ENABLED_UNITS}/{self.name}"


@dataclass(frozen=True)
class Folder:
    """A folder in which the names that match `ours` belong to us, with all that is below them.

    `remove` deletes those, and then the folder if it is empty. The site may have linked a large folder to a disk that
    holds other data too, so such a folder lists its names and does not claim EVERYTHING.
    """

    path: str
    ours: Sequence[str] = ()
    # The survey fingerprints each file in it, so none may hold a secret.
    surveyed: bool = False

    def owns(self, path: str) -> bool:
        if not path.startswith(f"{self.path}/"):
            return False
        name = path.removeprefix(f"{self.path}/").partition("/")[0]
        return any(fnmatchcase(name, pattern) for pattern in self.ours)


@dataclass(frozen=True)
class Mention:
    """Something that has no fixed path or pattern. Only the manual uses it."""

    text: str


Item = Union[File, Block, Link, Unit, Folder, Mention]
_Kind = TypeVar("_Kind", File, Block, Link, Unit, Folder)


@dataclass(frozen=True)
class Group:
    """One row of the table in docs/security.md. `holds` is Markdown."""

    holds: str
    items: Sequence[Item]


@dataclass(frozen=True)
class Footprint:
    name: str
    groups: Sequence[Group]


def items_of(footprints: Iterable[Footprint], kind: type[_Kind]) -> list[_Kind]:
    """All items of one kind, in the order of their declaration."""
    groups = [group for footprint in footprints for group in footprint.groups]
    return [item for group in groups for item in group.items if isinstance(item, kind)]
