"""The job users' resource limits."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import File, Footprint, Group

FOOTPRINT = Footprint("limits", [Group("Job users' limits", [File(paths.LIMITS)])])
