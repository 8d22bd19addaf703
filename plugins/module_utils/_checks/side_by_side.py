"""Running the steps of one visit side by side, each in a process of its own and under its own deadline."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any, NoReturn

from .._base import hangup
from .._base.codec import decode, to_json
from .._base.errors import NodeError
from .step import Step

Outcome = dict[str, Any]


@dataclass(frozen=True)
class Call:
    step: Step[Any, Any]
    request: dict[str, Any]
    seconds: float


def _outcome_of(call: Call) -> Outcome:
    try:
        return {"result": call.step.run(decode(call.step.request, call.request))}
    except NodeError as error:
        return {"error": {"msg": str(error), **error.result}}
    except OSError as error:
        return {"error": {"msg": str(error)}}
    except Exception as error:
        return {"error": {"msg": f"{type(error).__name__}: {error}"}}


def _child(call: Call, answer: IO[str]) -> NoReturn:
    try:
        # A process that is stuck in a driver outlives SIGKILL, and sshd waits for whoever holds the module's output.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        answer.write(to_json(_outcome_of(call)))
        answer.flush()
    finally:
        os._exit(0)


def _read(answer: IO[str]) -> Outcome:
    answer.seek(0)
    try:
        return dict(json.load(answer))
    except ValueError:
        return {"error": {"msg": "Its process was killed. Look for a lack of memory, or of space in /tmp"}}


def _too_slow(seconds: float) -> Outcome:
    message = f"It answers, but did not finish within {seconds:g} s; its load is {os.getloadavg()[0]:.2f}"
    return {"error": {"msg": message, "finding": "slow-node"}}


def run(calls: Sequence[Call]) -> list[Outcome]:
    """For each call its `result`, or an `error` in the form of a module's failure."""
    hangup.watch()
    start = time.monotonic()
    outcomes: dict[int, Outcome] = {}
    with contextlib.ExitStack() as stack:
        children = []
        for call in calls:
            answer = stack.enter_context(tempfile.TemporaryFile("w+"))
            pid = os.fork()
            if pid == 0:
                _child(call, answer)
            children.append((pid, call, answer))
        while len(outcomes) < len(children):
            time.sleep(0.02)
            for pid, call, answer in children:
                if pid in outcomes:
                    continue
                if os.waitpid(pid, os.WNOHANG)[0]:
                    outcomes[pid] = _read(answer)
                elif time.monotonic() - start > call.seconds:
                    os.kill(pid, signal.SIGKILL)
                    outcomes[pid] = _too_slow(call.seconds)
                elif hangup.has_gone():
                    # The child only notes this signal, and a launch then ends its ranks on all nodes.
                    os.kill(pid, signal.SIGTERM)
    return [outcomes[pid] for pid, _, _ in children]
