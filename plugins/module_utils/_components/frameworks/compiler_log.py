"""The first error in a build's log. Later ones mostly follow from it."""

from __future__ import annotations

import re

_ERROR = re.compile(r"\berror\b[^:\n]{0,20}:|^\s*ERROR: |\*\*\* (?!\[)|CMake Error|Killed signal")


def first_error(log: str) -> str:
    lines = [line.strip() for line in log.splitlines()]
    for at, line in enumerate(lines):
        if _ERROR.search(line):
            # CMake names the place on one line, and gives the message on the next.
            return " ".join(lines[at : at + 2]) if line.startswith("CMake Error") else line
    return ""
