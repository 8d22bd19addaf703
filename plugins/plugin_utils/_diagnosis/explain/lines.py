"""One line of a log: who printed it, and how it can be quoted safely."""

from __future__ import annotations

import re
import unicodedata

from ..masking import masked

LONGEST_QUOTE = 400

_NAME = r"(?P<host>[a-z][\w.-]{0,252}|\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{12})"
# In turn: NCCL; Open MPI and UCX; nccl-tests; syslog; Ansible, twice; srun; pdsh.
_SPEAKERS = tuple(
    re.compile(pattern.encode())
    for pattern in (
        rf"(?<![\w.-]){_NAME}:\d+:\d+ \[\d",
        rf"\[{_NAME}:(?:pid=)?\d{{3,8}}(?: {{0,6}}:\d+)?\]",
        rf"(?<![\w.-]){_NAME}(?:: test \w{{1,8}} failure| pid \d+: test failure)",
        rf"^(?:\w{{3}} +\d+ |[\d-]{{10}}t)\d\d:\d\d:\d\d\S{{0,16}} {_NAME} [\w.@-]{{1,80}}(?:\[\d+\])?: ",
        rf"^{_NAME} \| (?:failed|unreachable)",
        rf"^fatal: \[{_NAME}\]",
        rf"^srun: error: {_NAME}: task",
        rf"^(?=[\w.-]{{1,253}}(?<=\d): ){_NAME}: ",
    )
)
_NOT_A_HOST = re.compile(
    rb"(?:rank|pid|step|epoch|iter|python|pip|cuda|gpu|errno|error|info|warn|warning|line|port)"
    rb"|(?:rank|python|pip|mlx)[\d._]+|.*\.(?:c|cc|cpp|cu|h|py|sh|go|so[\d.]*)"
)


def speaker(line: bytes) -> tuple[int, int] | None:
    """Where a line in lower case names the host that printed it."""
    for pattern in _SPEAKERS:
        for match in pattern.finditer(line, 0, 500):
            if not _NOT_A_HOST.fullmatch(match["host"]):
                return match.span("host")
    return None


def _safe(raw: bytes) -> str:
    text = raw.decode(errors="replace")
    text = "".join(char for char in text.replace("\t", " ") if not unicodedata.category(char).startswith("C"))
    return masked(" ".join(text.split()))


def quote(line: bytes, column: int) -> str:
    """The part of a line around a column. Secrets are masked first, since a cut could leave one unrecognisable."""
    text = _safe(line)
    if len(text) <= LONGEST_QUOTE:
        return text
    room = LONGEST_QUOTE - 2
    start = max(0, min(len(_safe(line[:column])) - room // 3, len(text) - room))
    return ("…" if start else "") + text[start : start + room] + ("…" if start + room < len(text) else "")
