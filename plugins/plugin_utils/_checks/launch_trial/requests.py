"""Who tries a small launch, as which users, and on which nodes. A node's share does not grow with the cluster."""

from __future__ import annotations

import random
from typing import Any

from ..._diagnosis.precedence import before_launch
from ..._plan.model import Proof
from ..._run.run import Run
from ..observations import MOST_USERS_TRIED

# Up to this size each node launches on all, with no flags, as a user would. Beyond it, on its two neighbours.
_PLAIN_UP_TO = 8
_SECONDS = 20


def _users(proof: Proof, run_id: str) -> list[str]:
    """Each run draws anew, so that in time all of a large group are tried."""
    count = min(len(proof.other_users), MOST_USERS_TRIED - 1)
    return [proof.user, *sorted(random.Random(run_id).sample(proof.other_users, count))]


def _share_out(run: Run) -> bool:
    seen = run.observations()
    plan = seen.plan
    if plan is None:
        return False
    faulty = {host for one in before_launch(seen) for host in one.hosts} | set(seen.unprivileged)
    names = [name for name in plan.nodes if name not in faulty]
    if not plan.proof.managed:
        # Only the head is sure to have keys, and the all-reduce is launched from there.
        for name in names[:1]:
            run.store.put("trial share", name, {"users": [plan.proof.user], "timeout": _SECONDS})
        return True
    users = _users(plan.proof, run.id)
    run.store.put("proof", "trial users", users)
    plain = plan.proof.whole and not plan.hostfile_faults and len(names) == len(plan.nodes) <= _PLAIN_UP_TO
    for at, name in enumerate(names):
        neighbours = sorted({names[at - 1], names[(at + 1) % len(names)]} - {name})
        targets = {
            "me": plan.nodes[name].hostname,
            "neighbours": {other: plan.nodes[other].hostname for other in neighbours},
            "everyone": [plan.nodes[one].hostname for one in names] if plain else None,
            "python": plan.proof.python,
            "library_folders": plan.proof.library_folders,
        }
        timeout = max(_SECONDS, seen.settings.timeout // 6)
        run.store.put("trial share", name, {"users": users, "targets": targets, "timeout": timeout})
    return True


def trial_options(run: Run, host: str) -> dict[str, Any] | None:
    run.store.once("proof", "trial shares", lambda: _share_out(run))
    options: dict[str, Any] | None = run.store.get("trial share", host)
    return options
