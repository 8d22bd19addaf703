"""Whether NCCL's collectives are right and fast inside each node, in pairs, and across all. Only `accept` asks."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from ....module_utils._checks.collectives.steps import AT_ONCE, ROUND, RoundRequest
from ..._plan.mode import Mode
from ..check import Check, Context, Part, Phase
from ..launches.requests import launch_on_gpus, seconds_for
from ..observations import StepRequest
from .findings import findings
from .results import builds_of, first_launch, searched
from .search import replay

# NVLink and the fastest rails have reached their plateau by then.
_MOST_BYTES = 4 * 2**30


def _requests(context: Context) -> Iterator[StepRequest[RoundRequest]]:
    seen, given = context.seen, context.seen.settings
    if seen.mode is not Mode.ACCEPT or len(seen.asked(ROUND)) > len(seen.of(ROUND)):
        return
    if launch := first_launch(seen):
        head, due = next(iter(seen.asked(ROUND).values())).host, searched(seen)[1]
    elif request := launch_on_gpus(context):
        most = given.max_bytes if "max_bytes" in given.given else _MOST_BYTES
        # Four operations in place of one.
        head, launch = request.host, replace(request.options, max_bytes=most, timeout=2 * given.timeout)
        due = replay(builds_of(seen, launch), [])[1]
    else:
        return
    if due:
        count, seconds = len(due.groups), math.ceil(len(due.groups) / AT_ONCE) * seconds_for(launch)
        title = ", ".join(filter(None, (due.stage, due.purpose))) + f" ({count} launch{'es' if count > 1 else ''})"
        label = f"{len(seen.asked(ROUND)):03}"
        yield StepRequest(head, RoundRequest(launch, due.groups, seconds), seconds + 10, label, title)


CHECK = Check([Part(ROUND, Phase.COLLECTIVES, _requests)], findings)
