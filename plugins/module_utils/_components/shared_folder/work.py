"""The changes of one visit: each is made unless this is check mode, and listed in either case."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field

from ..._base import files, paths
from .. import config_files
from ..config_files import Entry
from .record import Record


@dataclass(frozen=True)
class Work:
    check_mode: bool
    done: list[str] = field(default_factory=list)

    def do(self, what: str, change: Callable[[], object]) -> None:
        self.done.append(what)
        if not self.check_mode:
            change()

    def apply(self, entries: Iterable[Entry]) -> bool:
        """Returns whether a file has changed."""
        changes = config_files.apply(entries, self.check_mode)
        self.done.extend(f"{'write' if change.after else 'delete'} {change.path}" for change in changes)
        return bool(changes)

    def remember(self, record: Record) -> None:
        text = files.state_text(paths.SHARED_FOLDER_FORMAT, **asdict(record))
        self.apply([Entry(paths.SHARED_FOLDER_STATE, content=text)])

    def forget(self, *own_files: str) -> None:
        """The record goes last, so that another run can finish an interrupted one."""
        self.apply(Entry(path, absent=True) for path in (*own_files, paths.SHARED_FOLDER_STATE))
