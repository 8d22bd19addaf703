"""Which copy of a file may replace which.

Each copy has a history: the id of its version, then the ids of the versions that it came from. An edit adds an id, and
a copy takes over the history of its source. A file may only replace one whose version is in its own history.

Clocks play no part. Nor would a counter do: two nodes that edit a file while apart can reach the same count.
"""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Mapping, Sequence

from .entries import Entry

# A copy that is further behind than this counts as a conflict.
_LONGEST_HISTORY = 100
# No host has this name.
_HERE = ""


def derive(digest: str, *parents: Sequence[str]) -> list[str]:
    """The history of a new version. As with a git commit, the same content and parents give the same id anywhere."""
    origin = " ".join([digest, *sorted(parent[0] for parent in parents)])
    version = hashlib.sha256(origin.encode()).hexdigest()[:16]
    return list(dict.fromkeys(itertools.chain([version], *parents)))[:_LONGEST_HISTORY]


def supersedes(new: Entry, old: Entry) -> bool:
    return old.history[0] in new.history[1:]


def _latest(copies: Mapping[str, Entry]) -> dict[str, Entry]:
    superseded = {version for entry in copies.values() for version in entry.history[1:]}
    return {host: entry for host, entry in copies.items() if entry.history[0] not in superseded}


def joined(equal: Mapping[str, Entry]) -> Sequence[str]:
    """One history for the hosts' copies with the same content, which supersedes all that any of them did."""
    histories = {entry.history[0]: entry.history for entry in _latest(equal).values()}
    if len(histories) == 1:
        return next(iter(histories.values()))
    return derive(next(iter(equal.values())).digest, *histories.values())


def with_equals(ours: Entry, theirs: Mapping[str, Entry]) -> Entry:
    """Our copy, with the histories of the hosts' copies that have its content."""
    equal = {host: entry for host, entry in theirs.items() if entry.digest == ours.digest}
    return ours._replace(history=joined({_HERE: ours, **equal}))


def for_push(ours: Entry, theirs: Mapping[str, Entry], replace: bool) -> Entry:
    """Our copy, with the history that all who have or get its content are to record."""
    ours = with_equals(ours, theirs)
    if replace and any(supersedes(entry, ours) for entry in theirs.values()):
        # Going back is a new version, or a pull from a node that missed it would undo it.
        return ours._replace(history=derive(ours.digest, ours.history))
    return ours


def for_pull(ours: Entry | None, theirs: Mapping[str, Entry]) -> tuple[list[list[str]], bool]:
    """The hosts that hold each content which is new to us, and whether there is just one and it may replace ours."""
    holders: dict[str, list[str]] = {}
    latest = _latest({_HERE: ours, **theirs} if ours else theirs)
    for host, entry in latest.items():
        holders.setdefault(entry.digest, []).append(host)
    news = [hosts for digest, hosts in holders.items() if not ours or digest != ours.digest]
    is_undisputed = len(holders) == len(news) == 1
    return news, is_undisputed and (not ours or any(supersedes(entry, ours) for entry in latest.values()))
