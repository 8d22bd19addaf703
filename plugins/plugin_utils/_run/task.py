"""One host's task, as the components' steps see it. `_ansible/` provides it, and tests can stand in for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

from .._plan.model import Place
from .._settings.settings import Settings
from .run import Run

Result = dict[str, Any]


class EndedError(Exception):
    """The task ends here, with this result."""

    def __init__(self, result: Result) -> None:
        self.result = result


class Task(Protocol):
    ringup: Run
    host: str
    check_mode: bool
    forks: int

    @property
    def batch(self) -> list[str]:
        """The play's hosts that are left in this batch."""

    @property
    def play_hosts(self) -> list[str]:
        """Those that are left in all batches."""

    @property
    def all_play_hosts(self) -> list[str]:
        """Those that the play began with."""

    def settings(self) -> Settings: ...

    def say(self, line: str) -> None: ...

    def warn(self, line: str) -> None: ...

    def survey(self) -> Result: ...

    def module(self, name: str, options: Mapping[str, Any]) -> Result:
        """Run one of our modules once. A failure is a result."""

    def call(self, name: str, place: Place | None = None, **options: Any) -> Result:
        """Run it again while the connection drops. A failure ends the task."""

    def attend(self, name: str, title: str, **options: Any) -> Result:
        """Call a module that works in the background until it has finished, and show its progress."""

    def fetch(self, source: str, target: str) -> None: ...

    def put(self, source: str, target: str) -> None: ...
