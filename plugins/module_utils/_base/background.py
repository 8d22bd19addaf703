"""Long work that goes on without Ansible's connection. A later call, or a later run, finds it again."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
import time
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from . import files
from .errors import NodeError

Work = Callable[[], "dict[str, Any]"]
# Short enough to show progress, and to notice a dropped connection soon.
_PATIENCE = 20
_STAGE_MARK = b"\nringup stage: "
# How a build with CMake announces each of its steps.
_BUILD_STEP = re.compile(rb"\[ *\d+%\] .*")


def announce(stage: str) -> None:
    """Say, from within the work, what it is doing now. The worker's standard output is its log."""
    os.write(1, _STAGE_MARK + stage.encode() + b"\n")


def _progress(folder: str) -> str:
    """The current stage, with the latest line of its output if there has been any since the previous call."""
    try:
        with open(f"{folder}/log", "rb") as source:
            log = source.read().rstrip()
    except FileNotFoundError:
        log = b""
    # The file `shown` holds the length of the log at the previous call.
    is_new = len(log) > int(files.peek(f"{folder}/shown") or 0)
    # A full disk must not hide the work's own error.
    with contextlib.suppress(OSError):
        files.write(f"{folder}/shown", str(len(log)))
    _, mark, output = log.rpartition(_STAGE_MARK)
    stage = b"starting"
    if mark:
        stage, _, output = output.partition(b"\n")
    if is_new and output:
        # Between its steps, a build prints whole command lines and the compiler's warnings.
        lines = _BUILD_STEP.findall(output) or output.splitlines()
        stage += b": " + lines[-1].strip()
    return stage.decode(errors="replace")


def detach(log_path: str, keep: int) -> None:
    """Detach a forked child from Ansible's connection. It closes all inherited files but the descriptor `keep`."""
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

    Returns its result with `finished`, or else a line that says what it is doing as `progress`. The worker holds a
    lock for as long as it lives, so one that was killed is never waited for.
    """
    files.make_folders(folder)
    lock = os.open(f"{folder}/lock", os.O_RDWR | os.O_CREAT, 0o600)
    if first and _is_free(lock):
        for name in ("outcome", "log", "shown"):
            files.remove(f"{folder}/{name}")
        if os.fork() == 0:
            _detached(folder, lock, work)
        # The worker shares the open file, and so keeps the lock.
        os.close(lock)
        lock = os.open(f"{folder}/lock", os.O_RDWR)
    try:
        deadline = time.monotonic() + patience
        while not _is_free(lock):
            if time.monotonic() > deadline:
                return {"finished": False, "progress": _progress(folder)}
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
