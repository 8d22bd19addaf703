"""The record of the distribution's packages that we installed."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import File, Footprint, Group

FOOTPRINT = Footprint(
    "system_packages",
    [
        Group(
            "The packages that we installed or put on hold, for [`remove`](changes.md#removing)",
            [File(paths.PACKAGES_STATE, custom_removal=True)],
        )
    ],
)
