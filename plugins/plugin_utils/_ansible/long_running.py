"""Actions whose work on a node is long, and outlives a connection that drops."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from .._diagnosis.masking import masked
from .._plan.model import Place
from .._run.task import EndedError, Result, Task
from .action import Action
from .watchdog import SILENCE


class StepsAction(Action):
    """Runs the function that the task's option `step` names."""

    steps: Mapping[str, Callable[[Task], Result]]

    def act(self) -> Result:
        return self.steps[self._task.args["step"]](self)

    def persist(self, attempt: Callable[[], Result]) -> Result:
        """Try again while the connection drops. A node that stays away, or any other failure, ends the task."""
        deadline = None
        # 255 is ssh's own status, where a module should have answered.
        while (result := attempt()).get("unreachable") or ("module_stdout" in result and result.get("rc") == 255):
            deadline = deadline or time.monotonic() + SILENCE
            if result.get("silent") or time.monotonic() > deadline:
                self.note_failure(lost := {"unreachable": True, "msg": result.get("msg")})
                raise EndedError(lost)
            self.say(f"{self.host}: the connection dropped; trying again")
            time.sleep(5)
        if result.get("failed"):
            raise EndedError(result)
        return result

    def call(self, name: str, place: Place | None = None, **options: Any) -> Result:
        return self.persist(lambda: self.module(name, options, place=place))

    def attend(self, name: str, title: str, **options: Any) -> Result:
        first, start = True, time.monotonic()
        while not (result := self.call(name, first=first, **options)).get("finished"):
            first, progress = False, "".join(filter(str.isprintable, masked(result["progress"]))).strip()[:130]
            self.say(f"{self.host}: {title}, {time.monotonic() - start:.0f} s: {progress}")
        return result

    def _copy(self, how: Callable[[str, str], object], source: str, target: str) -> None:
        def copy() -> Result:
            try:
                how(source, target)
            except AnsibleConnectionFailure:
                raise
            except AnsibleError as problem:
                return {"failed": True, "msg": f"A file cannot be copied. Check the free disk space: {problem}"}
            return {}

        self.persist(lambda: self.attempt(copy, None))

    def fetch(self, source: str, target: str) -> None:
        self._copy(self._connection.fetch_file, source, target)

    def put(self, source: str, target: str) -> None:
        self._copy(self._connection.put_file, source, target)
