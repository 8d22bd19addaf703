"""The part of a check that runs on a node."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

Q = TypeVar("Q")
R = TypeVar("R")


@dataclass(frozen=True)
class Step(Generic[Q, R]):
    """A function from a request to a result, both dataclasses. It raises NodeError if it cannot do its work."""

    # CHECK.STEP, where CHECK is the folder that holds its steps.py.
    name: str
    # As a finding quotes it, if the step fails.
    title: str
    request: type[Q]
    result: type[R]
    run: Callable[[Q], R]
