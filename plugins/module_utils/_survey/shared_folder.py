"""What a survey says of the shared folder's path on a node."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class FolderFacts:
    path: str = ""


def look(path: str | None) -> FolderFacts:
    return FolderFacts(path or "")
