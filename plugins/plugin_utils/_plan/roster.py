"""The roster: the whole cluster as each node stores it, so that a run on some nodes forgets none of the others."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ...module_utils._base.codec import decode
from ...module_utils._base.paths import ROSTER_FORMAT


@dataclass(frozen=True)
class Member:
    name: str
    # The name in the hostfile.
    hostname: str
    # Every name that reaches it, the canonical one first.
    names: list[str]
    address: str
    interface: str
    slots: int
    host_keys: list[str] = field(default_factory=list)
    user_keys: dict[str, str] = field(default_factory=dict)
    # PCI device ids; distribution, version and architecture.
    gpus: list[str] = field(default_factory=list)
    platform: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Roster:
    members: list[Member]
    network: str | None
    ssh_port: int
    # The first runs the smoke test.
    users: list[str]
    stack: dict[str, Any] = field(default_factory=dict)
    generation: int = 1
    digest: str = ""
    format: int = ROSTER_FORMAT

    @property
    def manages_ssh(self) -> bool:
        return any(member.user_keys for member in self.members)

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=1, sort_keys=True) + "\n"


def newest(stored: Iterable[dict[str, Any]], members: Sequence[str]) -> Roster | None:
    """The newest roster, with the entries of the members that only older ones know.

    That of a node which comes from another cluster knows no member but that node, and does not count.
    """
    names = set(members)
    rosters = sorted((decode(Roster, data) for data in stored), key=lambda one: (one.generation, one.digest))
    knows = [sum(member.name in names for member in roster.members) for roster in rosters]
    enough = max(1, min(2, max(knows, default=0)))
    related = [roster for roster, count in zip(rosters, knows) if count >= enough]
    if not related:
        return None
    latest = related[-1]
    older = {member.name: member for roster in related for member in roster.members if member.name in names}
    for member in latest.members:
        older.pop(member.name, None)
    return replace(latest, members=[*latest.members, *older.values()])


def sealed(roster: Roster, earlier: Roster | None) -> Roster:
    """`roster` with its digest, and the next generation if it differs from the earlier one."""
    digest = hashlib.sha256(replace(roster, generation=0, digest="").as_json().encode()).hexdigest()[:16]
    generation = 1 if earlier is None else earlier.generation + (digest != earlier.digest)
    return replace(roster, generation=generation, digest=digest)


def layout(members: Sequence[Member]) -> list[tuple[str, str, str, int]]:
    return [(member.name, member.hostname, member.address, member.slots) for member in members]
