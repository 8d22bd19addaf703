"""One node's part in a change of the shared folder: it leaves the old one, and takes up the new."""

from __future__ import annotations

from collections.abc import Sequence

from ..config_files import Entry
from . import head, record, worker
from .footprint import EXPORTS, MOUNT_PROGRAM, MOUNT_UNIT
from .record import Record, Share
from .work import Work


def leave(work: Work, before: Record, under_users: bool) -> None:
    if before.share.serves:
        head.withdraw(work, before)
    else:
        worker.unmount(work, before, under_users)


def leave_unless(work: Work, share: Share | None, under_users: bool) -> None:
    before = record.read()
    if before and not before.share.continues_as(share):
        leave(work, before, under_users)
        work.forget(EXPORTS, MOUNT_UNIT.enabling_link, MOUNT_UNIT.path, MOUNT_PROGRAM)


def take_up(work: Work, share: Share, entries: Sequence[Entry], wait: int) -> None:
    before = record.read()
    # In check mode, the old folder's record is still there.
    if before and not before.share.continues_as(share):
        before = None
    if share.serves:
        head.serve(work, share, entries, before)
    else:
        worker.mount(work, share, entries, before, wait)
