"""The record of our firewall rules. The rules themselves are in ufw or firewalld."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import File, Footprint, Group

FOOTPRINT = Footprint("firewall", [Group("The firewall rules that we added", [File(paths.FIREWALL_STATE)])])
