"""What the receiving node does before and after rsync."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .. import cluster
from .entries import decode, folders_above
from .ledger import Ledger
from .listing import look


@dataclass
class Preparation:
    """The arguments of `prepare`."""

    # The folders to make, from the top down, with their modes.
    folders: dict[str, int] = field(default_factory=dict)
    # New modes for what is there already.
    modes: dict[str, int] = field(default_factory=dict)
    # Each file to come, with the digest of the one that was listed in its place, if any, and with its own.
    incoming: dict[str, tuple[str, str]] = field(default_factory=dict)
    set_aside: list[str] = field(default_factory=list)


class Prepared(NamedTuple):
    # The incoming files that must not be sent after all.
    withheld: list[str]
    changed_meanwhile: list[str]
    errors: dict[str, str]
    new_names: dict[str, str]


def name_beside(path: str, host: str, digest: str, ledger: Ledger, incoming: Mapping[str, Sequence[str]]) -> str:
    """The first of PATH.HOST, PATH.HOST.2 and so on that neither holds other content nor is about to."""
    numbered = (f"{path}.{host}.{number}" for number in itertools.count(2))

    def is_usable(name: str) -> bool:
        if name in incoming and incoming[name][1] != digest:
            return False
        entry = look(name, ledger) if os.path.lexists(name) else None
        return entry is None or entry.digest == digest

    return next(filter(is_usable, itertools.chain([f"{path}.{host}"], numbered)))


def _make_folders(folders: Mapping[str, int]) -> dict[str, str]:
    errors: dict[str, str] = {}
    for folder, mode in folders.items():
        if errors.keys().isdisjoint(folders_above(folder)):
            try:
                os.mkdir(folder, 0o700)
                # Its owner has to fill it, now and in later copies.
                os.chmod(folder, mode | 0o700)
            except OSError as error:
                if not os.path.isdir(folder):
                    errors[folder] = str(error.strerror)
    return errors


def prepare(
    folders: Mapping[str, int], modes: Mapping[str, int], incoming: Mapping[str, Sequence[str]], set_aside: list[str]
) -> Prepared:
    """Make room for the incoming files. Listing can take minutes, so each is checked again for a job's writes."""
    done = Prepared([], [], _make_folders(folders), {})
    unmade, to_rename = set(done.errors), set(set_aside)
    for path, mode in modes.items():
        # It may belong to another user.
        with contextlib.suppress(OSError):
            os.chmod(path, mode)
    with Ledger() as ledger:
        for path, (listed, _) in incoming.items():
            entry = look(path, ledger)
            if unmade and not unmade.isdisjoint(folders_above(path)):
                done.withheld.append(path)
            elif entry and (not listed or entry.digest != listed):
                done.withheld.append(path)
                done.changed_meanwhile.append(path)
            elif entry and path in to_rename:
                name = name_beside(path, cluster.own_hostname(), entry.digest, ledger, incoming)
                try:
                    os.rename(path, name)
                    done.new_names[path] = name
                except OSError as error:
                    done.withheld.append(path)
                    done.errors[name] = str(error.strerror)
    return done


def record(copied: Mapping[str, Sequence[Any]], others: Mapping[str, Sequence[Any]]) -> None:
    """Give each file the history of its entry, if it has that content. For `copied`, rsync has reported success."""
    with Ledger() as ledger:
        for path, wanted in decode({**others, **copied}).items():
            entry = look(path, ledger, source=wanted if path in copied else None)
            known = ledger.get(path)
            if entry and known and entry.digest == wanted.digest:
                ledger.put(path, known._replace(history=wanted.history))
