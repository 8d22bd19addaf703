"""The frameworks' environments, the programs that start them, and the examples."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import EVERYTHING, File, Folder, Footprint, Group, Link

_FRAMEWORKS = ("pytorch", "tensorflow")
_BY_FRAMEWORK = [f"{name}-*" for name in _FRAMEWORKS]

FOOTPRINT = Footprint(
    "frameworks",
    [
        Group(
            "The frameworks' environments, what starts their programs, and the list of those in use",
            [
                Folder(paths.ENVIRONMENTS, _BY_FRAMEWORK),
                *(Folder(f"{paths.OPT}/{name}", EVERYTHING) for name in _FRAMEWORKS),
                File(paths.FRAMEWORKS_STATE),
            ],
        ),
        Group("A link to the launcher, if the name is free", [Link(f"{paths.LOCAL_BIN}/horovodrun", paths.JOB_BIN)]),
        Group(
            "The examples",
            [
                Folder(paths.EXAMPLES),
                # Users may keep scripts of their own beside them.
                File(f"{paths.EXAMPLES}/*.py", custom_removal=True),
                Folder(f"{paths.EXAMPLES}/__pycache__", EVERYTHING),
            ],
        ),
        Group("Wheels and logs, until their environment is in use", [Folder(paths.CACHE, _BY_FRAMEWORK)]),
    ],
)
