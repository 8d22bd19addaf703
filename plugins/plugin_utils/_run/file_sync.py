"""Which files a node is sent: only those that its survey did not find right. Lists of all members go by name."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._base import paths
from ...module_utils._survey import fingerprints
from .run import Run

Entry = Mapping[str, Any]


def _key(run: Run, host: str) -> str:
    return f"{run.place(host) or 'host'} {host}"


def record(run: Run, host: str, fingerprints: Mapping[str, str]) -> None:
    """Not in a user's own play, whose tasks may change a file after the survey."""
    if run.purpose == "apply":
        run.store.put("written", _key(run, host), fingerprints)


def _is_right(run: Run, entry: Entry, found: Mapping[str, str]) -> bool:
    path = entry["path"]
    if "only" in entry:
        present = {os.path.basename(one) for one in found if os.path.dirname(one) == path}
        return bool(found) and path in fingerprints.FOLDERS and present <= set(entry["only"])
    if "link" in entry:
        return found.get(path) == f"link {entry['link']}"
    if "shared" in entry:
        digest = run.store.get("digest", entry["shared"])
    else:
        digest = "content" in entry and fingerprints.digest(entry["content"].encode())
    return found.get(path) == f"{entry.get('mode', '0644')} {digest}"


def files_to_send(run: Run, host: str, entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """An entry with `shared` takes its content from the plan's text of that name."""
    found = run.store.get("written", _key(run, host), {})
    due = [dict(entry) for entry in entries if not _is_right(run, entry, found)]
    for entry in due:
        if "shared" in entry:
            entry["content"] = run.store.get("shared", entry.pop("shared"))
    if found and due:
        record(run, host, {**found, **{entry["path"]: "" for entry in due}})
    return due


def list_to_send(run: Run, host: str, name: str, on_host: bool = False) -> Any:
    """One of `member_lists`, or None for a node that can work it out. `on_host` looks outside a job container."""
    found = run.store.get("written", f"host {host}" if on_host else _key(run, host), {})
    return None if _is_right(run, {"path": paths.ROSTER, "shared": "roster"}, found) else run.store.get("shared", name)
