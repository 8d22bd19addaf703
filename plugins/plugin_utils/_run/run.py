"""One run of a playbook: its store, its mode, and what it knows of each host."""

from __future__ import annotations

import secrets
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, overload

from ...module_utils._base.errors import NodeError
from ...module_utils._survey.facts import Survey
from .._checks.observations import Failure
from .._diagnosis.findings import Finding
from .._plan.mode import Mode
from .._plan.model import Changes, Node, NodePlan, Plan
from .._settings.settings import Settings
from .store import Cell, Rows, Table, Value

T = TypeVar("T")

_MODE = Value("mode", Mode)
_ID = Value("id", str)
_REPORT_DIR = Value("report folder", str)
MEMBERS = Value("members", list[str])
# How many nodes site changes at a time. A play's `serial` sees no variable of the inventory.
BATCH = Value("batch", str)
SETTINGS = Table("settings", Settings)
SURVEYS = Table("survey", Survey)
# By digest. The surveys are stored without them, since most nodes have the same.
ROSTERS = Table("stored roster", dict[str, Any])
# Without its roster and shared files. A new survey drops it.
PLAN = Value("plan", Plan)
NODE_PLANS = Table("node plan", NodePlan)
FAILURES = Table("failure", Failure)
# Keyed by any unique string, usually the host.
REMARKS = Table("remark", Finding)
# `job` or `build` while the job stack's modules are to run in that container.
CONTAINER_IN_USE = Table("container in use", str)


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @overload
    def __getitem__(self, declared: Table[T]) -> Rows[T]: ...

    @overload
    def __getitem__(self, declared: Value[T]) -> Cell[T]: ...

    def __getitem__(self, declared: Table[T] | Value[T]) -> Rows[T] | Cell[T]:
        if isinstance(declared, Table):
            return Rows(self.folder / declared.name, declared.kind)
        return Cell(self.folder / f"{declared.name}.json", declared.kind)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def begin(self, mode: Mode, members: list[str], report_dir: Path | None) -> None:
        """Reset the run's state. Only our playbooks call this, so a role used alone writes no report."""
        self.clear()
        self[_MODE].put(mode)
        self[MEMBERS].put(members)
        if report_dir:
            self[_REPORT_DIR].put(str(report_dir))

    @property
    def mode(self) -> Mode:
        return self[_MODE].get() or Mode.ROLE

    @property
    def id(self) -> str:
        return self[_ID].once(lambda: secrets.token_hex(8))

    @property
    def report_dir(self) -> Path | None:
        path = self[_REPORT_DIR].get()
        return Path(path) if path else None

    def record_survey(self, host: str, survey: Survey) -> None:
        if survey.roster:
            self[ROSTERS].put(survey.roster_digest, survey.roster)
        self[SURVEYS].put(host, replace(survey, roster=None))
        self[PLAN].drop()

    def record_failure(self, host: str, failure: Failure) -> None:
        """The first failure on a host is the cause of the later ones."""
        self[FAILURES].once(host, lambda: failure)

    def takes_part(self, host: str) -> bool:
        return host in self[NODE_PLANS] and host not in self[FAILURES]

    def changes(self, host: str) -> Changes:
        node = self[NODE_PLANS].get(host)
        if node is None or node.changes is None:
            raise NodeError(f"{host} has no plan. The role ringup.cluster.plan must succeed there first.")
        return node.changes

    def nodes(self) -> dict[str, Node]:
        """Each stored roster is given to the first node that has it."""
        rosters, settings = self[ROSTERS].all(), self[SETTINGS]
        return {
            host: Node(host, replace(survey, roster=rosters.pop(survey.roster_digest, None)), settings[host])
            for host, survey in self[SURVEYS].all().items()
        }
