"""The lists of all members that follow from a roster. A node that stores the plan's roster works them out itself."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._base import files, paths

Roster = Mapping[str, Any]


def _authorized_keys(roster: Roster) -> dict[str, str]:
    return {
        user: "".join(
            f'from="{member["address"]}",restrict,pty {member["user_keys"][user]} {user}@{member["hostname"]}\n'
            for member in roster["members"]
            if user in member["user_keys"]
        )
        for user in roster["users"]
    }


LISTS: dict[str, Callable[[Roster], Any]] = {
    "addresses": lambda roster: [one["address"] for one in roster["members"]],
    "names": lambda roster: {one["address"]: one["names"] for one in roster["members"]},
    # For a proxy: names and addresses one by one, since many clients understand no subnet.
    "bypass": lambda roster: [name for one in roster["members"] for name in (*one["names"], one["address"])],
    "authorized_keys": _authorized_keys,
}


def sent_or_stored(name: str, sent: Any) -> Any:
    return LISTS[name](files.read_state(paths.ROSTER, paths.ROSTER_FORMAT)) if sent is None else sent
