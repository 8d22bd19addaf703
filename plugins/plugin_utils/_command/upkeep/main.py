"""`ringup _upkeep OCCASION`: a node's own check, which Slurm's hooks or a timer start as root."""

from __future__ import annotations

import os
import time
from dataclasses import replace

from ....module_utils._base import paths
from ....module_utils._base.errors import NodeError
from ....module_utils._components.health import lock, stored
from ....module_utils._components.health.stored import Upkeep
from ..terminal import say
from . import draining, log, metrics, result
from .check import check
from .occasions import BY_NAME, INTERVAL, PROLOG, SEND_JOB_ELSEWHERE, Occasion
from .result import Result


def _current(before: Result, called: float, settings: Upkeep, occasion: Occasion) -> Result:
    """Checks that waited for the lock together share one look, and none repeats a look that has just found an error."""
    if before.began >= called or (before.errors and before.ended >= called):
        return before
    was_sick = bool(before.errors) or before.service.is_drained
    return check(settings.interval, is_thorough=was_sick and occasion is INTERVAL)


def _with_streak(now: Result, before: Result, occasion: Occasion) -> Result:
    """Any check can end the streak. Only the interval's lengthen it, so that a burst of jobs does not."""
    if now.errors or now.failure:
        return replace(now, healthy_checks=0, healthy_since=0)
    since = before.healthy_since if before.healthy_checks else now.ended
    return replace(now, healthy_checks=before.healthy_checks + (occasion is INTERVAL), healthy_since=since)


def _publish(now: Result, settings: Upkeep) -> None:
    """Neither file may keep the other from being written, or a job from being sent elsewhere."""
    try:
        result.save(now)
    except OSError as problem:
        log.say(f"{paths.UPKEEP_RESULT} cannot be written: {problem.strerror}.")
    try:
        if settings.metrics_file:
            metrics.write(settings.metrics_file, metrics.text_of(now, settings.interval))
    except OSError as problem:
        log.say(f"{settings.metrics_file} cannot be written: {problem.strerror}.")


def _check_and_act(occasion: Occasion, called: float) -> int:
    # Read under the lock, since `site` or `remove` may just have ended the checks.
    settings, before = stored.settings(), result.last()
    if settings is None:
        return 0
    now = _with_streak(_current(before, called, settings, occasion), before, occasion)
    now = replace(now, service=draining.act_on(now, settings, is_interval=occasion is INTERVAL))
    log.tell_changes(before, now)
    _publish(now, settings)
    # For a failed prolog Slurm would drain the node itself, with a reason of its own and past the ceiling.
    if occasion is PROLOG and now.errors and now.service.takes_no_jobs:
        log.say(f"Job {os.environ.get('SLURM_JOB_ID', '?')} is not started here.")
        return SEND_JOB_ELSEWHERE
    return 0


def upkeep(words: list[str]) -> int:
    called, occasion = time.monotonic(), BY_NAME.get(" ".join(words))
    if occasion is None:
        say(f"_upkeep takes one of {', '.join(BY_NAME)}.")
        return 2
    if not os.path.exists(paths.UPKEEP_SETTINGS):
        return 0
    try:
        with lock.held(occasion.lock_seconds):
            return _check_and_act(occasion, called)
    except lock.BusyError as problem:
        # The check that holds the lock acts on what it finds.
        if occasion is not INTERVAL:
            log.say(str(problem))
        return 0
    except (NodeError, OSError) as problem:
        log.say(f"The check itself failed: {problem}")
        return 1
