"""Asking the nodes a question, all at once. `answers.py` is the other end."""

from __future__ import annotations

import json
import re
import shlex
import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from ...module_utils._base import paths
from ...module_utils._base.commands import NOT_FOUND, Outcome, run
from .cluster import own_hostname

# A login's start-up files may print too.
MARK = "@ringup-answer "
# Without a shared connection, which would never notice a frozen node.
SSH = (
    *("ssh", "-T", "-oControlPath=none", "-oBatchMode=yes", "-oLogLevel=ERROR"),
    *("-oConnectTimeout=20", "-oServerAliveInterval=5", "-oServerAliveCountMax=3"),
)
_SSH_FAILED = 255
_LONGEST = 24 * 3600
# This many logins start at once. After them, another starts when one ends, or else after the pause.
_AT_ONCE, _PAUSE = 16, 0.05


class Answers(NamedTuple):
    """Both by host name, in the order of the question."""

    told: dict[str, Any]
    # Why there is no answer, in words that follow `HOST: `.
    failed: dict[str, str]


class Route(Protocol):
    """A way to run a command on another node."""

    def shell(self, host: str) -> list[str]:
        """The words before the host's name and the command, as rsync's remote shell."""

    def reason(self, outcome: Outcome) -> str:
        """Why there is no answer."""

    def is_silent(self, host: str, reason: str) -> bool:
        """Whether that speaks against the node itself."""


class _Logins:
    def shell(self, host: str) -> list[str]:
        return [*SSH, "--"]

    def reason(self, outcome: Outcome) -> str:
        said = "".join(outcome.stderr.strip().splitlines()[-1:])
        if outcome.timed_out:
            return "it does not answer"
        if outcome.status == NOT_FOUND:
            return "ringup is not installed there; run ringup.cluster.site"
        if outcome.status == _SSH_FAILED:
            return f"no login is possible ({said.removeprefix('ssh: ')})"
        return said or f"its ringup ended with status {outcome.status}"

    def is_silent(self, host: str, reason: str) -> bool:
        """A node that refuses a login is alive."""
        return bool(re.search(r"(?i)does not answer|timed out|no route to host", reason))


_LOGINS = _Logins()
_route: Route = _LOGINS


def route() -> Route:
    return _route


def use(chosen: Route) -> None:
    """In place of SSH, for the rest of this call of `ringup`, which concerns one job."""
    global _route
    _route = chosen


def ask(question: str, arguments: Mapping[str, Mapping[str, Any]], patience: float | None = None) -> Answers:
    """`arguments` names the hosts, each with its keyword arguments.

    A host is given up after `patience` seconds in which no other answered either, so that a slow controller of many
    logins accuses nobody. Without `patience`, only a dead connection ends the wait.
    """
    outcomes: dict[str, Outcome] = {}
    last_answer = time.monotonic()
    gate = threading.Semaphore(_AT_ONCE)

    def is_overdue(seconds: float, _: str) -> bool:
        return patience is not None and min(seconds, time.monotonic() - last_answer) > patience

    def visit(host: str) -> None:
        nonlocal last_answer
        argv = [paths.COMMAND, "_answer", question]
        if host.lower() != own_hostname().lower():
            argv = [*_route.shell(host), host, shlex.join(argv)]
        try:
            outcomes[host] = run(argv, _LONGEST, json.dumps(arguments[host]), until=is_overdue, in_memory=True)
        except OSError as error:
            outcomes[host] = Outcome(1, "", f"{own_hostname()} cannot start a login to it: {error.strerror}")
        if outcomes[host].ok:
            last_answer = time.monotonic()
        gate.release()

    threads = [threading.Thread(target=visit, args=(host,), daemon=True) for host in arguments]
    for thread in threads:
        gate.acquire(timeout=_PAUSE)
        thread.start()
    for thread in threads:
        thread.join()
    answers = Answers({}, {})
    for host in arguments:
        _, mark, text = outcomes[host].stdout.partition(MARK)
        if mark and outcomes[host].ok:
            answers.told[host] = json.JSONDecoder().raw_decode(text)[0]
        else:
            answers.failed[host] = _route.reason(outcomes[host])
    return answers
