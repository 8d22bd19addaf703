"""Slurm's short forms for lists: of nodes, of numbers, and of a count for each node."""

from __future__ import annotations

import itertools
import re

_RANGES = r"\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*"


def numbers(ranges: str) -> list[str]:
    """From `08-10,12`. Leading zeros are part of a node's name, and so are kept."""
    found = []
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", ranges):
        found += [str(number).zfill(len(first)) for number in range(int(first), int(last or first) + 1)]
    return found


def names(host_list: str) -> list[str]:
    """From `gpu[1-3,7],rack[1-2]n[01-02]`, in Slurm's order."""
    if host_list in ("(null)", "None assigned"):
        return []
    found = []
    for entry in re.findall(rf"(?:\[{_RANGES}\]|[^,\s\[\]])+", host_list):
        pieces = re.split(rf"\[({_RANGES})\]", entry)
        choices = [numbers(piece) if at % 2 else [piece] for at, piece in enumerate(pieces)]
        found += ["".join(chosen) for chosen in itertools.product(*choices)]
    return found


def counts(text: str) -> list[int]:
    """From `2(x3),1`, as SLURM_TASKS_PER_NODE has them."""
    repeated = re.findall(r"(\d+)(?:\(x(\d+)\))?", text)
    return [int(count) for count, times in repeated for _ in range(int(times or 1))]
