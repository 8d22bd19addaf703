"""The reasons that we give Slurm for a drain, and telling them from other people's."""

from __future__ import annotations

import re

from ..._survey.slurm_facts import SlurmNode

_MOST_EVIDENCE = 200
# Slurm adds these to a reason: 24.11 when a node falls silent, and all releases for `scontrol reboot`.
_ADDED_BY_SLURM = r"(?: : (?:Not responding|reboot (?:issued|complete|timed out)))*"


def resume_command(node: str) -> str:
    return f"scontrol update nodename={node} state=resume"


def for_finding(kind: str, evidence: str) -> str:
    """One line that scontrol gives back unchanged. It strips a quote, and marks its own additions with brackets."""
    plain = re.sub(r'[^ -~]|["\\|]', " ", evidence).replace("[", "(").replace("]", ")")
    line = " ".join(plain.split())
    if len(line) > _MOST_EVIDENCE:
        line = f"{line[: _MOST_EVIDENCE - 3]}..."
    return f"ringup: {kind}: {line or 'see ringup health'}"


def is_drained_by_a_check(node: SlurmNode) -> bool:
    return "DRAIN" in node.states and bool(re.match(r"ringup: [a-z0-9-]+: ", node.reason))


def is_drained_for(node: SlurmNode, reason: str) -> bool:
    """An administrator who changes a word of the reason has taken the node over."""
    return "DRAIN" in node.states and bool(re.fullmatch(re.escape(reason) + _ADDED_BY_SLURM, node.reason))
