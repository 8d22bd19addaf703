"""The command `ringup`."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import File, Footprint, Group, Link, Mention

FOOTPRINT = Footprint(
    "job_tools",
    [
        Group(
            "The command `ringup`, and a link to it if the name is free",
            [File(paths.COMMAND), Link(paths.COMMAND_LINK, paths.JOB_BIN)],
        ),
        Group("What `ringup health` expects of the node", [File(paths.HEALTH_SETTINGS)]),
        Group(
            "What `ringup` keeps for its user: jobs' output, and which files it copied. `remove` leaves it",
            [Mention("~/.local/state/ringup")],
        ),
    ],
)
