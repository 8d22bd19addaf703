"""The files of its own checks."""

from __future__ import annotations

from ..._base.footprint import Footprint

FOOTPRINT = Footprint("health", [])
