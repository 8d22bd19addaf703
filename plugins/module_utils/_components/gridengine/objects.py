"""Our queue and parallel environments in a cell. What is right already is not written, nor is any other queue."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping, Sequence

from ..._base.errors import NodeError
from ..._schedulers.gridengine.cell import QUEUE, Cell

Fields = Mapping[str, str]
_HOST_FIELDS = "load_scaling complex_values user_lists xuser_lists projects xprojects usage_scaling report_variables"


def parse(text: str) -> dict[str, str]:
    return dict(re.findall(r"(?m)^(\w+)[ \t]+(.*\S)", text.replace("\\\n", "")))


def _short(names: str) -> set[str]:
    return {name.partition(".")[0].lower() for name in names.split()}


def same(have: str | None, wanted: str) -> bool:
    """Whether two values mean the same. The cell reorders lists, and writes host names in full."""

    def words(text: str) -> list[str]:
        return sorted(
            re.sub(r"^([a-z0-9][\w-]*)(\.[\w-]+)+", r"\1", one) for one in re.split(r"[\s,\[\]]+", text.lower())
        )

    return have is not None and set(words(have)) - {""} == set(words(wanted)) - {""}


class Editor:
    def __init__(self, cell: Cell, check_mode: bool) -> None:
        self.cell, self.check_mode = cell, check_mode
        self.done: list[str] = []

    def change(self, *arguments: str) -> None:
        self.done.append(f"qconf {' '.join(arguments)}")
        if not self.check_mode:
            self.cell.must(*arguments)

    def show(self, *arguments: str) -> dict[str, str]:
        told = self.cell.attempt(*arguments)
        return parse(told.stdout) if told.ok else {}

    def ensure(self, kind: str, name: str, wanted: Fields, rest: Fields, have: Fields | None = None) -> None:
        """Add or change an object so that it has the `wanted` fields. `rest` gives a new object its other fields."""
        have = self.show(f"-s{kind}", name) if have is None else have
        if all(same(have.get(field), value) for field, value in wanted.items()):
            return
        self.done.append(f"{'change' if have else 'add'} {name}")
        with tempfile.TemporaryDirectory() as folder:
            # A configuration is named by its file.
            with open(os.path.join(folder, name), "w", encoding="utf-8") as out:
                out.writelines(f"{field} {value}\n" for field, value in {**rest, **have, **wanted}.items())
            if not self.check_mode:
                self.cell.must(f"-{'M' if have else 'A'}{kind}", out.name)

    def refuse_taken(self, environments: Mapping[str, Fields]) -> None:
        queues = set(self.cell.attempt("-sql").stdout.split())
        for queue in sorted(queues - {QUEUE}):
            for name in sorted(
                environments.keys() & re.findall(r"[\w.-]+", self.show("-sq", queue).get("pe_list", ""))
            ):
                message = f"The queue {queue} has a parallel environment {name} already. Rename that one"
                raise NodeError(message, finding="gridengine")
        if QUEUE in queues:
            return
        for name, wanted in environments.items():
            if (have := self.show("-sp", name)) and not all(same(have.get(key), one) for key, one in wanted.items()):
                raise NodeError(f"The cell has another parallel environment {name}. Rename it", finding="gridengine")

    def hosts(self, members: Sequence[str], executing: Sequence[str]) -> None:
        submit_hosts, execution_hosts = (_short(self.cell.attempt(ask).stdout) for ask in ("-ss", "-sel"))
        if new := [name for name in members if name.lower() not in submit_hosts]:
            self.change("-as", ",".join(new))
        for name in (name for name in executing if name.lower() not in execution_hosts):
            self.ensure("e", name, {"hostname": name}, dict.fromkeys(_HOST_FIELDS.split(), "NONE"), {})

    def own_cell(self, members: Sequence[str]) -> None:
        """Set the global settings and drop former members. Call this only for a cell that we made."""
        # Debian's group `users` is 100.
        self.ensure("conf", "global", {"min_gid": "100"}, {})
        self.ensure("sconf", "scheduler", {"flush_submit_sec": "1", "flush_finish_sec": "1"}, {}, self.show("-ssconf"))
        for name in sorted(_short(self.show("-sq", QUEUE).get("hostlist", "")) - _short(" ".join([*members, "none"]))):
            if name in _short(self.cell.attempt("-ss").stdout):
                self.change("-ds", name)


def withdraw(editor: Editor) -> None:
    """Take our queue and its parallel environments out of the cell."""
    if queue := editor.show("-sq", QUEUE):
        editor.change("-dq", QUEUE)
        for name in sorted(set(re.findall(r"\bgpu(?:single|full)?\b", queue["pe_list"]))):
            editor.change("-dp", name)


def configure(
    editor: Editor,
    members: Sequence[str],
    environments: Mapping[str, Fields],
    queue: Fields,
) -> None:
    editor.hosts(members, queue["hostlist"].split())
    for name, fields in environments.items():
        rest = {"user_lists": "NONE", "xuser_lists": "NONE", "start_proc_args": "NONE", "stop_proc_args": "NONE"}
        editor.ensure("p", name, {"pe_name": name, **fields}, {**rest, "urgency_slots": "min", "qsort_args": "NONE"})
    editor.ensure("q", QUEUE, {"qname": QUEUE, **queue}, editor.show("-sq"))
