"""What a push or a pull tells the user, kept short for any number of nodes and files."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._diagnosis.findings import listing
from .. import terminal
from .entries import LEFT_OUT, UNREADABLE, Entry
from .receiving import Prepared

_MOST_PATHS, _MOST_MESSAGES = 4, 8


class Copied(NamedTuple):
    lines: list[str]
    conflicts: list[str]
    failures: list[str]


def printable(text: str) -> str:
    """With control characters, and bytes that are not UTF-8, as escapes."""
    return terminal.printable(os.fsencode(text).decode(errors="backslashreplace"))


def amount(sizes: Sequence[int]) -> str:
    total = sum(sizes)
    units = (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10))
    size = next((f"{total / unit:.1f} {name}" for name, unit in units if total >= unit), f"{total} B")
    return f"{len(sizes)} {'file' if len(sizes) == 1 else 'files'} ({size})"


class Messages:
    """Messages of the form `HOSTS: SEEN: PATHS. REMEDY`. Those that differ only in host or path become one."""

    def __init__(self) -> None:
        self._paths: dict[tuple[str, str], dict[str, dict[str, None]]] = {}

    def add(self, host: str, seen: str, path: str = "", remedy: str = "") -> None:
        self._paths.setdefault((seen, remedy), {}).setdefault(host, {})[path] = None

    def texts(self) -> list[str]:
        texts: list[tuple[list[str], str]] = []
        for (seen, remedy), paths_by_host in self._paths.items():
            groups: dict[tuple[str, ...], list[str]] = {}
            for host, its_paths in paths_by_host.items():
                groups.setdefault(tuple(its_paths), []).append(host)
            if len(groups) > _MOST_PATHS:
                every_path = dict.fromkeys(path for paths in groups for path in paths)
                groups = {tuple(every_path): list(paths_by_host)}
            for paths, hosts in groups.items():
                what = f"{seen}: {listing(paths, _MOST_PATHS)}" if any(paths) else seen
                texts.append((hosts, printable(f"{listing(hosts)}: {what}. {remedy}".rstrip())))
        shown, rest = texts[:_MOST_MESSAGES], texts[_MOST_MESSAGES:]
        if len(rest) > 1:
            others = dict.fromkeys(host for hosts, _ in rest for host in hosts)
            rest = [([], f"{listing(list(others))}: {len(rest)} more messages are not shown.")]
        return [text for _, text in shown + rest]


class Report:
    def __init__(self) -> None:
        self.summary: list[str] = []
        self.notes, self.conflicts, self.failures = Messages(), Messages(), Messages()

    def unanswered(self, reasons: Mapping[str, str]) -> None:
        for host, reason in reasons.items():
            self.failures.add(host, reason.rstrip("."), remedy="Run the command again when that is mended.")

    def is_passed_over(self, host: str, path: str, entry: Entry) -> bool:
        """Whether the entry is unreadable or left out, which is then told."""
        if entry.kind == UNREADABLE:
            self.failures.add(host, f"cannot be read ({entry.reason})", path, "Check the owner and the mode.")
        if entry.kind == LEFT_OUT:
            self.notes.add(host, f"left out ({entry.reason})", path)
        return entry.kind in (UNREADABLE, LEFT_OUT)

    def clash(self, host: str, path: str, kind: str, other_host: str, other_kind: str) -> None:
        seen = f"not copied, since it is a {kind} there and a {other_kind} on {other_host}"
        self.conflicts.add(host, seen, path, "Rename one of the two.")

    def prepared(self, host: str, done: Prepared) -> None:
        for path in done.changed_meanwhile:
            self.conflicts.add(host, "left alone, since it is being written", path, "Try again when the job has saved.")
        for path, reason in done.errors.items():
            self.cannot_create(host, path, reason)
        for name in done.new_names.values():
            self.notes.add(host, "its own version was set aside as", name)

    def cannot_create(self, host: str, path: str, reason: str) -> None:
        self.failures.add(host, f"cannot be created ({reason})", path, "Check that you can write in the folder above.")

    def lacks_rsync(self, host: str) -> None:
        self.failures.add(host, "rsync is not installed", remedy="Run ringup.cluster.site.")

    def sum_up_no_copies(self) -> None:
        if not self.conflicts.texts() and not self.failures.texts():
            self.summary.append("No file needed copying.")

    def result(self) -> Copied:
        return Copied([*self.summary, *self.notes.texts()], self.conflicts.texts(), self.failures.texts())
