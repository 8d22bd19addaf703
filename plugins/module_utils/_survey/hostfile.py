"""How a node's hostfile differs from its roster. The list itself would grow with the cluster."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from .._base.files import peek
from .facts import Hostfile


def compare(text: str, roster: Mapping[str, Any]) -> Hostfile:
    lines = dict.fromkeys(" ".join(line.partition("#")[0].split()) for line in text.splitlines())
    due = {f"{one['hostname']} slots={one['slots']}": one["name"] for one in roster.get("members", ())}
    unlisted = [name for line, name in due.items() if line not in lines]
    return Hostfile(True, unlisted, [line for line in lines if line and line not in due][:8])


def hostfile(path: str, roster: Mapping[str, Any]) -> Hostfile:
    return compare(peek(path), roster) if os.path.isfile(path) else Hostfile()
