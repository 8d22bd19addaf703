"""Which files and lists a node is sent: only those that its survey did not find right."""

from __future__ import annotations

import base64
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, TypeVar

from ...module_utils._base import paths
from ...module_utils._components.config_files import Entry
from ...module_utils._survey import fingerprints
from .._components.component import Component, SharedFile, Target
from .._plan.model import Place
from .planning import ROSTER, SHARED_DIGESTS, SHARED_FILES
from .run import CONTAINER_IN_USE, NODE_PLANS, SURVEYS, Run
from .store import Table

T = TypeVar("T")
# By `_key`. Only site asks a survey for them: in a user's own play, other tasks may change a file afterwards.
_FINGERPRINTS = Table("fingerprints", dict[str, str])


def _key(run: Run, host: str, place: Place) -> str:
    container = run[CONTAINER_IN_USE].get(host) if place == "job" else None
    return f"{container or 'host'} {host}"


def _found(run: Run, host: str, place: Place = "job") -> dict[str, str]:
    return run[_FINGERPRINTS].get(_key(run, host, place)) or {}


def record(run: Run, host: str, found: dict[str, str]) -> None:
    run[_FINGERPRINTS].put(_key(run, host, "job"), found)


@functools.cache
def _binary_digest(content: str) -> str:
    return fingerprints.digest(base64.b64decode(content))


def _is_right(run: Run, entry: Entry, found: Mapping[str, str]) -> bool:
    if entry.binary:
        return fingerprints.matches(entry, found, _binary_digest(entry.content or ""))
    if isinstance(entry, SharedFile):
        return fingerprints.matches(entry, found, run[SHARED_DIGESTS][entry.path])
    return fingerprints.matches(entry, found)


def has_roster(run: Run, host: str, place: Place = "job") -> bool:
    """Whether a module in that place would read the plan's roster from the node's own disk."""
    path = paths.ROSTER
    if _key(run, host, place).startswith("host ") and run[SURVEYS][host].engine:
        path = paths.CONTAINER_ROSTER
    return fingerprints.matches(Entry(path), _found(run, host, place), run[SHARED_DIGESTS][paths.ROSTER])


def target_of(run: Run, host: str) -> Target:
    changes = run.changes(host)
    return Target(run[NODE_PLANS][host], changes, run[SURVEYS][host], has_roster(run, host), run[ROSTER].need)


def missing_packages(component: Component[Any], target: Target) -> list[str]:
    return [name for name in component.packages(target.changes) if name not in target.survey.packages]


def has_work(run: Run, component: Component[Any], target: Target) -> bool:
    if component.has_other_work(target) or missing_packages(component, target):
        return True
    found = _found(run, target.plan.name)
    return not all(_is_right(run, entry, found) for entry in component.files(target))


def files_to_send(run: Run, host: str, entries: Sequence[Entry]) -> list[Entry]:
    """The entries that differ. Their fingerprints are cleared, since they are about to be written."""
    found = _found(run, host)
    due = [entry for entry in entries if not _is_right(run, entry, found)]
    if found and due:
        record(run, host, {**found, **{entry.path: "" for entry in due}})
    return [replace(one, content=run[SHARED_FILES][one.path]) if isinstance(one, SharedFile) else one for one in due]


def list_to_send(run: Run, host: str, make: Callable[[Mapping[str, Any]], T], place: Place = "job") -> T | None:
    """`make` is one of `member_lists`. None for a node that can work the list out from its own roster."""
    return None if has_roster(run, host, place) else make(asdict(run[ROSTER].need()))
