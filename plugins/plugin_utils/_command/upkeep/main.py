"""A node's own check."""

from __future__ import annotations


def upkeep(words: list[str]) -> int:
    raise NotImplementedError
