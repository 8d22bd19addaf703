"""The last step of site: the new nodes that can run a job enter the hostfile."""

from __future__ import annotations

import json
from dataclasses import replace

from .._components.openmpi import plan as mpi
from .._diagnosis.precedence import diagnose, held_back
from .._plan.roster import Roster
from .codec import decode
from .run import Run


def grown_hostfile(run: Run) -> str | None:
    """None where no node is to be added."""

    def decide() -> str:
        plan = run.plan()
        if not (plan and plan.joining):
            return ""
        seen = run.observations()
        waiting = held_back(seen, plan, diagnose(seen))
        roster = decode(Roster, json.loads(run.store.get("shared", "roster")))
        members = [one for one in roster.members if one.name not in waiting]
        return mpi.hostfile(replace(roster, members=members)) if len(waiting) < len(plan.joining) else ""

    return str(run.store.once("proof", "grown hostfile", decide)) or None
