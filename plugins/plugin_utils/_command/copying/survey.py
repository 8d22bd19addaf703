"""Finding out which nodes share a root with this one, and what the others have under it."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....module_utils._base.commands import which
from .. import cluster, remote
from . import answers
from .entries import TEMPORARY_PREFIX, Tree, decode
from .ledger import Ledger
from .listing import Lister
from .outcome import Report


class Survey(NamedTuple):
    # By root, then by host. Hosts that share the root or did not answer are not in it.
    theirs: dict[str, dict[str, Tree]]
    # By root, for the roots that some host does not share.
    ours: dict[str, Tree]
    answered: list[str]
    without_rsync: set[str]

    def can_copy_with(self, host: str, report: Report) -> bool:
        lacking = self.without_rsync & {host, cluster.own_hostname()}
        for name in sorted(lacking):
            report.lacks_rsync(name)
        return not lacking


@contextlib.contextmanager
def _markers(roots: Sequence[str]) -> Iterator[dict[str, str]]:
    """A file with a new name for each root. Where none can be made, a shared folder shows as having equal files."""
    name = f"{TEMPORARY_PREFIX}{secrets.token_hex(8)}"
    markers = {root: os.path.join(root if os.path.isdir(root) else os.path.dirname(root), name) for root in roots}
    try:
        for marker in set(markers.values()):
            with contextlib.suppress(OSError):
                os.close(os.open(marker, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        yield markers
    finally:
        for marker in set(markers.values()):
            with contextlib.suppress(OSError):
                os.unlink(marker)


def take(roots: Sequence[str], hosts: Sequence[str], report: Report) -> Survey:
    with _markers(roots) as markers:
        replies = remote.ask(answers.LIST, {host: {"roots": roots, "markers": markers} for host in hosts})
    report.unanswered(replies.failed)
    theirs: dict[str, dict[str, Tree]] = {}
    for host, reply in replies.told.items():
        for root in roots:
            if root in reply["trees"]:
                theirs.setdefault(root, {})[host] = decode(reply["trees"].pop(root))
            else:
                report.notes.add(host, f"skipped, since it is shared with {cluster.own_hostname()}", root)
    with Ledger() as ledger:
        lister = Lister(roots, ledger)
        ours = {root: lister.tree(root) for root in theirs}
    without_rsync = {host for host, reply in replies.told.items() if not reply["has_rsync"]}
    if not which("rsync"):
        without_rsync.add(cluster.own_hostname())
    return Survey(theirs, ours, list(replies.told), without_rsync)
