"""Who is in the hostfile. A plain mpirun takes every node in it, so a node enters last, once it can run a job."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...module_utils._base import paths
from .._diagnosis.findings import Finding, error, listing
from .model import Node
from .roster import Roster


def _in_no_hostfile(nodes: Sequence[Node]) -> set[str]:
    unlisted = [set(node.survey.hostfile.unlisted) for node in nodes if node.survey.hostfile.exists]
    return set.intersection(*unlisted) if unlisted else set()


def joining(nodes: Sequence[Node], now: Roster, earlier: Roster | None) -> list[str]:
    """The members that are new to a cluster on which jobs may be running: added, renamed, reinstalled or held back."""
    if earlier is None or not any(node.survey.hostfile.exists for node in nodes):
        return []
    known = {(member.name, member.hostname) for member in earlier.members}
    # An older roster cannot tell that a hostfile lacks a member which it does not know.
    current = [node for node in nodes if node.survey.roster_digest == earlier.digest]
    new = _in_no_hostfile(current) | {node.name for node in nodes if not node.survey.roster_digest}
    names = [one.name for one in now.members if one.name in new or (one.name, one.hostname) not in known]
    return names if len(names) < len(now.members) else []


def faults(nodes: Sequence[Node], earlier: Roster) -> Iterator[Finding]:
    """For a run that changes nothing. A node that missed a change is told as `stale`."""
    ours = [node for node in nodes if node.survey.roster_digest == earlier.digest]
    held_back = _in_no_hostfile(ours) if len(ours) > 1 else set()
    if absent := [node.name for node in nodes if node.name in held_back]:
        evidence = (
            "It is a member, but no node's hostfile lists it with its slots, so a plain mpirun does not use them."
        )
        yield error("slots", absent, evidence, "Run site, which adds a node once it has passed the proof.")
    fix = "Run site, which restores it. ringup_slots sets a node's slots."
    # A member's line with other slots has been told above.
    told = {one.hostname for one in earlier.members if one.name in absent}
    for node in ours:
        found = node.survey.hostfile
        if node.name in held_back:
            continue
        if not found.exists:
            yield error("slots", [node.name], f"{paths.HOSTFILE} is missing, so mpirun does not start there.", fix)
        elif lacking := [name for name in found.unlisted if name not in held_back]:
            yield error("slots", [node.name], f"{paths.HOSTFILE} lacks the line of {listing(lacking)}.", fix)
        elif foreign := [line for line in found.foreign if line.split()[0] not in told]:
            yield error("slots", [node.name], f"{paths.HOSTFILE} holds `{foreign[0]}`, which is no member's line.", fix)
