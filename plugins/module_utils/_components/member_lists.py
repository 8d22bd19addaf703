"""The lists of all members that follow from a roster.

They grow with the cluster, so the controller does not send them to a node that already stores the plan's roster.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._base import files, paths

Roster = Mapping[str, Any]


def stored_roster() -> dict[str, Any]:
    """This node's roster, or an empty one. A host that runs a job container has the current one in that container."""
    if files.read_state(paths.CONTAINER_STATE, paths.CONTAINER_FORMAT).get("engine"):
        roster = files.read_state(paths.CONTAINER_ROSTER, paths.ROSTER_FORMAT)
        if roster:
            return roster
    return files.read_state(paths.ROSTER, paths.ROSTER_FORMAT)


def addresses(roster: Roster) -> list[str]:
    return [member["address"] for member in roster["members"]]


def names(roster: Roster) -> dict[str, list[str]]:
    """Each member's names, by its address."""
    return {member["address"]: member["names"] for member in roster["members"]}


def bypass(roster: Roster) -> list[str]:
    """What a proxy must not be used for. It lists each name and address, since many clients understand no subnet."""
    return [name for member in roster["members"] for name in (*member["names"], member["address"])]


def authorized_keys(roster: Roster) -> dict[str, str]:
    """The lines of each job user's authorized_keys."""
    return {
        user: "".join(
            f'from="{member["address"]}",restrict,pty {member["user_keys"][user]} {user}@{member["hostname"]}\n'
            for member in roster["members"]
            if user in member["user_keys"]
        )
        for user in roster["users"]
    }
