"""When a node checks itself, and how long it may take."""

from __future__ import annotations

from typing import NamedTuple

# The one exit status that fails Slurm's prolog. Python and an older `ringup` end with 1 or 2.
SEND_JOB_ELSEWHERE = 75


class Occasion(NamedTuple):
    name: str
    # For all of it. Slurm kills its health check at 60 s, and our slurm.conf gives the other two 120 s.
    seconds: int
    # For another check to end.
    lock_seconds: int


INTERVAL = Occasion("interval", 58, 3)
PROLOG = Occasion("prolog", 110, 55)
EPILOG = Occasion("epilog", 110, 55)
BY_NAME = {one.name: one for one in (INTERVAL, PROLOG, EPILOG)}
