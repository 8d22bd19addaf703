"""What a node does when another pushes to it or pulls from it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ....module_utils._base.commands import which
from . import receiving
from .ledger import Ledger
from .listing import Lister

LIST, PREPARE, RECORD = "copy-list", "copy-prepare", "copy-record"


def list_roots(roots: Sequence[str], markers: Mapping[str, str]) -> dict[str, Any]:
    """A root whose marker is seen here is shared with the asking node, and gets no tree."""
    unshared = [root for root in roots if not (root in markers and os.path.lexists(markers[root]))]
    with Ledger() as ledger:
        lister = Lister(roots, ledger)
        return {"trees": {root: lister.tree(root) for root in unshared}, "has_rsync": bool(which("rsync"))}


ANSWERS: dict[str, Callable[..., Any]] = {LIST: list_roots, PREPARE: receiving.prepare, RECORD: receiving.record}
