"""Our block in NCCL's settings. The library belongs to the component gpu."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import Block, Footprint, Group

FOOTPRINT = Footprint(
    "nccl", [Group("One marked block with NCCL's settings. All other lines stay", [Block(paths.NCCL_CONF)])]
)
