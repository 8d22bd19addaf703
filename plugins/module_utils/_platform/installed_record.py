"""The record of the packages that we installed or put on hold, so that `remove` takes back these and no others."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from .._base import files, paths
from .._components import guard


@dataclass(frozen=True)
class Ledger:
    added: list[str] = field(default_factory=list)
    # The added packages that we asked for by name. The others are their dependencies.
    asked: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)


def read() -> Ledger:
    state = files.read_state(paths.PACKAGES_STATE, paths.PACKAGES_FORMAT)
    return Ledger(*(state.get(kind, []) for kind in ("added", "asked", "held")))


def write(ledger: Ledger) -> None:
    if ledger == Ledger():
        guard.remove(paths.PACKAGES_STATE)
    elif ledger != read():
        guard.write_state(paths.PACKAGES_STATE, paths.PACKAGES_FORMAT, **asdict(ledger))


def note(added: Iterable[str] = (), asked: Iterable[str] = (), held: Iterable[str] = ()) -> None:
    """Add to the record. Call this before the change, so that an interruption loses nothing."""
    old = read()
    ours = {*old.added, *added}
    write(Ledger(sorted(ours), sorted({*old.asked, *asked} & ours), sorted({*old.held, *held})))
