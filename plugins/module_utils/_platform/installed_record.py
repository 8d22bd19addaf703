"""The record of the packages that we installed or put on hold, so that `remove` takes back these and no others."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from .._base import files, paths


@dataclass(frozen=True)
class Ledger:
    added: list[str] = field(default_factory=list)
    # Those of the added that we named. apt brought the others along.
    asked: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)


def read() -> Ledger:
    state = files.read_state(paths.PACKAGES_STATE, paths.PACKAGES_FORMAT)
    return Ledger(*(state.get(kind, []) for kind in ("added", "asked", "held")))


def write(ledger: Ledger) -> None:
    if ledger == Ledger():
        files.remove(paths.PACKAGES_STATE)
    elif ledger != read():
        files.write_state(paths.PACKAGES_STATE, paths.PACKAGES_FORMAT, **asdict(ledger))


def note(added: Iterable[str] = (), asked: Iterable[str] = (), held: Iterable[str] = ()) -> None:
    """To be called before the change, so that an interruption loses nothing."""
    old = read()
    ours = {*old.added, *added}
    write(Ledger(sorted(ours), sorted({*old.asked, *asked} & ours), sorted({*old.held, *held})))
