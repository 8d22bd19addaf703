"""The files of the shared folder."""

from __future__ import annotations

from ..._base.footprint import Footprint

FOOTPRINT = Footprint("shared_folder", [])
