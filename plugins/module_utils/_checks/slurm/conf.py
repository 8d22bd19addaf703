"""Reading slurm.conf as far as is needed to compare it between nodes."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from ..._base.files import peek

_MOST_NESTED = 5
Line = tuple[str, str]


def parse(text: str) -> list[Line]:
    """Each line's first keyword, and the rest, without what Slurm passes over: comments, spaces and wrapping."""
    bare = "\n".join(re.split(r"(?<!\\)#", line)[0].rstrip() for line in text.splitlines()).replace("\\\n", " ")
    found = (re.fullmatch(r"\s*(\w+)(?:\s*=\s*|\s+)(.*)", line) for line in bare.splitlines())
    return [(one[1].lower(), " ".join(one[2].split())) for one in found if one]


def read(path: str, depth: int = 0) -> Iterator[Line]:
    for keyword, rest in parse(peek(path)):
        yield keyword, rest
        if keyword == "include" and depth < _MOST_NESTED:
            yield from read(os.path.join(os.path.dirname(path), rest), depth + 1)


def value(lines: Sequence[Line], keyword: str) -> str:
    return next((rest for name, rest in reversed(lines) if name == keyword), "")


def digests(lines: Iterable[Line]) -> dict[str, str]:
    by_keyword: dict[str, list[str]] = {}
    for keyword, rest in lines:
        by_keyword.setdefault(keyword, []).append(rest)
    return {name: hashlib.sha256("\n".join(own).encode()).hexdigest()[:8] for name, own in by_keyword.items()}
