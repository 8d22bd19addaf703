"""Mounting the folder through our service, and taking that back. Nothing here looks into a mounted folder."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import replace

from ..._base.commands import must, run
from ..._base.errors import NodeError
from ..config_files import Entry
from . import mount_point, mounted, rpcbind
from .footprint import MOUNT_UNIT
from .record import Record, Share
from .work import Work

# The mount is gone at once. The rest of the call says goodbye to the head, which a stopped one never answers.
_UNMOUNT_SECONDS = 15


def _start(path: str, wait: int) -> None:
    mount_point.lock(path)
    must(["systemctl", "restart", MOUNT_UNIT.name], 300)
    deadline = time.monotonic() + wait
    while not mounted.is_mounted(path) and time.monotonic() < deadline:
        time.sleep(0.2)


def mount(work: Work, share: Share, entries: Sequence[Entry], before: Record | None, wait: int) -> None:
    """The service goes on trying after `wait` seconds."""
    if before is None and not work.check_mode:
        rpcbind.keep_from_boot()
    is_mounted = before is not None and mounted.is_mounted(share.path)
    # In check mode an earlier mount may still be there, and be dead.
    found = before or (Record(share) if work.check_mode else mount_point.as_found(share))
    work.remember(replace(found, share=share))
    has_new_files = work.apply(entries)
    if (has_new_files or not is_mounted) and not work.check_mode:
        must(["systemctl", "daemon-reload"], 120)
    if not is_mounted:
        work.do(f"mount {share.source}", lambda: _start(share.path, wait))


def last_message() -> str:
    """Why the service has not mounted the folder."""
    return run(["journalctl", "-b", "-q", "-n", "1", "-o", "cat", "-t", "mount-shared-folder"], 15).stdout.strip()


def _unmount(path: str, under_users: bool) -> None:
    # Without --force, which would fail the writes that wait for the head. The other flags keep umount from asking it.
    flags = ["--no-canonicalize", "--internal-only", *(["--lazy"] if under_users else [])]
    told = run(["umount", *flags, path], _UNMOUNT_SECONDS)
    if mounted.is_mounted(path):
        fix = "End the processes that use it, or consent with ringup_restart"
        raise NodeError(f"{path} cannot be unmounted: {told.stderr.strip()} {fix}", finding="shared-folder")


def unmount(work: Work, record: Record, under_users: bool) -> None:
    """With `under_users`, processes keep the files that they have open, and find no others."""
    path = record.share.path
    if mounted.is_mounted(path):
        work.do(f"unmount {path}", lambda: _unmount(path, under_users))
    if work.check_mode:
        return
    if os.path.exists(MOUNT_UNIT.path):
        must(["systemctl", "stop", MOUNT_UNIT.name], 180)
    # What the site has mounted there since is not ours to change.
    if mounted.holder(path).point != path:
        mount_point.restore(record)
