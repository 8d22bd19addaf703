"""What each step of the role asks of a node. The workers unmount, then the head exports, then the workers mount."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ....module_utils._base.errors import NodeError
from ....module_utils._components.shared_folder.record import Share
from ..._diagnosis.findings import listing
from ..._run import file_sync
from ..._run.run import FAILURES, NODE_PLANS, SETTINGS, SURVEYS, Run
from .plan import SharedFolder

_MOUNT_SECONDS, _MOUNT_SECONDS_WITHOUT_HEAD = 60, 15


def _see_that_none_has_it(run: Run, old: Share) -> None:
    """A worker that has failed in this run may not have unmounted it."""
    failed = [host for host in run[FAILURES].names() if host in run[NODE_PLANS]]
    if left := [host for host in failed if run[SURVEYS][host].shared_folder.works]:
        message = f"{old.path} stays exported, since {listing(left)} may still use it"
        raise NodeError(message, finding="shared-folder", hosts_at_fault=[])


def options_for(run: Run, host: str, step: str) -> dict[str, Any] | None:
    """The module's options, or None if the step needs no visit."""
    plan, given = run.changes(host).shared_folder, run[SETTINGS][host]
    if plan is None:
        return None
    share, old = plan.share, plan.gives_up
    options = {"step": step, "share": asdict(share) if share else None, "under_users": given.restart}
    gives_up = old is not None and step == ("export" if old.serves else "unmount")
    if old and gives_up and old.serves and not given.restart:
        _see_that_none_has_it(run, old)
    if share is None or step != ("export" if share.serves else "mount"):
        return options if gives_up else None
    if not share.serves and share.head in run[NODE_PLANS] and not run.takes_part(share.head):
        # The head has failed in this run, and may have exported nothing.
        return None
    component, target = SharedFolder(), file_sync.target_of(run, host)
    if not file_sync.has_work(run, component, target):
        return None
    files = [{key: value for key, value in asdict(one).items() if value is not None} for one in component.files(target)]
    wait = _MOUNT_SECONDS if run.takes_part(share.head) else _MOUNT_SECONDS_WITHOUT_HEAD
    return {**options, "files": files, "wait": wait * given.deadline_factor}
