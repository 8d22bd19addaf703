"""Stopping the job sshd, and taking the members' keys and names out of the site's files."""

from __future__ import annotations

import os

from ..._base import paths
from ..._removal import jobs
from ..._removal.context import Removal
from . import homes, job_sshd


def stop(removal: Removal) -> None:
    if os.path.exists(paths.SSHD_UNIT) and not removal.check_mode:
        jobs.end_idle_logins()
        job_sshd.stop()


def remove(removal: Removal) -> None:
    only_addresses = None if removal.all_members_leave else removal.leaving_addresses
    removal.done.extend(f"restore {change.path}" for change in homes.leave(only_addresses, removal.check_mode))
    # A Grid Engine cell that we made finds its hosts by these names, and it stays if it has other queues.
    if not (removal.cell_use.is_ours and removal.cell_use.has_other_queues):
        removal.remove_blocks(paths.HOSTS)
