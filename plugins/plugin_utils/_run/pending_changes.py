"""What check mode has found would change, and the summary that closes the run."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import Any

from .._diagnosis.findings import listing
from .run import MEMBERS, Run
from .store import Table

# For each role, what it would do on the host.
_PENDING = Table("pending changes", dict[str, list[str]])
# By role: when it first had something to change.
_FIRST_SEEN = Table("first pending change", float)
# Steps that start with these are joined into one line.
_ON_FILES = ("write ", "delete ", "restore ", "empty ")


def _steps(task: str, result: Mapping[str, Any]) -> list[str]:
    if result.get("changed_paths"):
        return [f"write {path}" for path in result["changed_paths"]]
    return list(result.get("done") or [task[:1].lower() + task[1:]])


def record(run: Run, host: str, role: str, task: str, result: Mapping[str, Any]) -> None:
    known = run[_PENDING].get(host) or {}
    # Nothing is written in check mode, so a later role finds the same file wrong again.
    told = {step for steps in known.values() for step in steps}
    if steps := [step for step in _steps(task, result) if step not in told]:
        run[_FIRST_SEEN].once(role, time.monotonic)
        run[_PENDING].put(host, {**known, role: [*known.get(role, []), *steps]})


def _lines(steps: tuple[str, ...]) -> Iterator[str]:
    on_files = tuple(f"{verb}/" for verb in _ON_FILES)
    yield from (step for step in steps if not step.startswith(on_files))
    for verb in _ON_FILES:
        if found := [step.removeprefix(verb) for step in steps if step.startswith(f"{verb}/")]:
            yield f"{verb}{listing(found, 4)}"


def summary(run: Run) -> str:
    """By role, in the order of the run. Hosts on which it would do the same share an entry."""
    hosts: dict[str, dict[tuple[str, ...], list[str]]] = {}
    for host in run[MEMBERS].get() or run[_PENDING].names():
        for role, steps in (run[_PENDING].get(host) or {}).items():
            hosts.setdefault(role, {}).setdefault(tuple(steps), []).append(host)
    if not hosts:
        return "Nothing would change."
    lines = ["Would change:"]
    for role in sorted(hosts, key=run[_FIRST_SEEN].__getitem__):
        for alike, names in hosts[role].items():
            lines.append(f"  {role} on {listing(names)}")
            lines += [f"    {line}" for line in _lines(alike)]
    return "\n".join(lines)
