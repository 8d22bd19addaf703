"""The one munge key. A worker fetches it from the head over the job SSH, so it never passes through Ansible."""

from __future__ import annotations

import base64
import os
import pwd
import re
import shutil

from ..._base import files, job_user, paths
from ..._base.commands import run, tail
from ..._base.errors import NodeError
from .. import guard
from . import daemons

_KEY_BYTES = 128
# A login's start-up files may print too.
_SEND = f"test -e {paths.MUNGE_KEY_BEFORE} && echo @key=$(base64 -w0 {paths.MUNGE_KEY})"


def _is_replaced() -> bool:
    return os.path.exists(paths.MUNGE_KEY_BEFORE)


def _write(path: str, key: str) -> None:
    guard.check(path)
    files.write(path, key, 0o600, uid=pwd.getpwnam("munge").pw_uid)


def _install(key: bytes) -> list[str]:
    text, before = key.decode(errors="surrogateescape"), files.read(paths.MUNGE_KEY)
    if not _is_replaced():
        _write(paths.MUNGE_KEY_BEFORE, before or "")
    if text == before:
        return []
    _write(paths.MUNGE_KEY, text)
    return ["set the munge key"]


def make_key() -> list[str]:
    return [] if _is_replaced() and files.read(paths.MUNGE_KEY) else _install(os.urandom(_KEY_BYTES))


def fetch_key(head: str) -> list[str]:
    told = run(job_user.ssh(head, _SEND, timeout=30), 90, in_memory=True)
    found = re.search(r"@key=([\w+/=]+)", told.stdout)
    if not (told.ok and found):
        why = tail(told.stderr, 1) or ("it does not answer" if told.timed_out else "it has none yet")
        # The proof's probes tell which end is at fault.
        raise NodeError(
            f"{os.uname().nodename} cannot fetch the munge key from {head}: {why}", finding="slurm", hosts_at_fault=[]
        )
    return _install(base64.b64decode(found[1]))


def is_settled() -> bool:
    return _is_replaced() and daemons.is_current("munge", [paths.MUNGE_KEY])


def start() -> list[str]:
    if is_settled():
        return []
    daemons.restart("munge", lambda: run(["munge", "-n"]).ok, "makes no credential")
    return ["start munge"]


def restore_key(check_mode: bool) -> list[str]:
    if not _is_replaced():
        return []
    if not check_mode:
        guard.check(paths.MUNGE_KEY)
        shutil.move(paths.MUNGE_KEY_BEFORE, paths.MUNGE_KEY)
        if not os.path.getsize(paths.MUNGE_KEY):
            guard.remove(paths.MUNGE_KEY)
        run(["systemctl", "try-restart", "munge"], 120)
    return [f"restore {paths.MUNGE_KEY}"]
