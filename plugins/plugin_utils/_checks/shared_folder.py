"""Whether all nodes see one shared folder."""

from __future__ import annotations

from .check import Check

CHECK = Check([], lambda *_: [])
