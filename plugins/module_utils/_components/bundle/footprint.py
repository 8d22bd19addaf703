"""A bundle's packages on a node."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import Folder, Footprint, Group

FOOTPRINT = Footprint(
    "bundle",
    [
        Group(
            "A bundle's packages, and those that were collected to make one",
            [Folder(paths.CACHE, ["bundle", "collected", "collected.work"])],
        )
    ],
)
