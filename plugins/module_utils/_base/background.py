"""Long work that goes on without Ansible's connection. A later call, or a later run, finds it again."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from . import files
from .errors import NodeError

Work = Callable[[], "dict[str, Any]"]
# Short enough to show progress, and to notice a dropped connection soon.
_PATIENCE = 20


def detach(log_path: str, keep: int) -> None:
    """Cut a forked child loose from Ansible's connection. Of its open files it keeps one."""
    os.setsid()
    os.chdir("/")
    os.umask(0o022)
    log = os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
    for source, target in ((os.open(os.devnull, os.O_RDONLY), 0), (log, 1), (log, 2)):
        os.dup2(source, target)
    os.closerange(3, keep)
    os.closerange(keep + 1, 1024)


def _detached(folder: str, lock: int, work: Work) -> NoReturn:
    try:
        detach(f"{folder}/log", keep=lock)
        try:
            outcome = {"result": work()}
        except NodeError as error:
            outcome = {"error": {"msg": str(error), **error.result}}
        except Exception as error:
            traceback.print_exc()
            outcome = {"error": {"msg": f"{error} (the log is {folder}/log)"}}
        files.write(f"{folder}/outcome", json.dumps(outcome))
    finally:
        os._exit(0)


def _is_free(lock: int) -> bool:
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def attend(folder: str, work: Work, first: bool, patience: float = _PATIENCE) -> dict[str, Any]:
    """Wait a while for the work, starting it on the `first` call unless it runs already.

    Returns its result with `finished`, or else the last line of its log as `progress`. The worker holds a lock for as
    long as it lives, so one that was killed is never waited for.
    """
    files.make_folders(folder)
    lock = os.open(f"{folder}/lock", os.O_RDWR | os.O_CREAT, 0o600)
    if first and _is_free(lock):
        files.remove(f"{folder}/outcome")
        if os.fork() == 0:
            _detached(folder, lock, work)
        # The worker shares the open file, and so keeps the lock.
        os.close(lock)
        lock = os.open(f"{folder}/lock", os.O_RDWR)
    try:
        deadline = time.monotonic() + patience
        while not _is_free(lock):
            if time.monotonic() > deadline:
                lines = files.peek(f"{folder}/log")[-4000:].splitlines() or [""]
                return {"finished": False, "progress": next((one for one in reversed(lines) if "%]" in one), lines[-1])}
            time.sleep(0.2)
    finally:
        os.close(lock)
    outcome = json.loads(files.read(f"{folder}/outcome") or "{}")
    if "result" in outcome:
        return {"finished": True, **outcome["result"]}
    error = outcome.get(
        "error", {"msg": f"The work was killed. Look for a lack of memory or disk; the log is {folder}/log."}
    )
    raise NodeError(error.pop("msg"), **error)
