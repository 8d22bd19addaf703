"""The report folder: the latest report's files, and under history/ those of each earlier one."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
from collections.abc import Collection, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ...module_utils._base import files
from . import junit
from .html import page
from .model import Report

FILES = ("report.html", "junit.xml", "report.json")


class ReportFolderError(Exception):
    pass


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        stale = " The report that lies there is an earlier run's." if os.path.exists(folder / "report.json") else ""
        raise ReportFolderError(
            f"The report cannot be written to {folder}: {problem.strerror}.{stale} "
            "Set ringup_report_dir to a folder that you can write."
        ) from None


def save(report: Report, folder: Path) -> Path:
    data = asdict(report)
    with _writing(folder):
        files.write(str(folder / "report.json"), json.dumps(data, indent=2) + "\n")
        files.write(str(folder / "junit.xml"), junit.render(data))
        files.write(str(folder / "report.html"), page.render(data))
    return folder / "report.json"


def set_aside(folder: Path) -> None:
    with _writing(folder):
        if not (folder / "report.json").is_file():
            return
        stamp = datetime.fromtimestamp((folder / "report.json").stat().st_mtime, UTC).strftime("%Y-%m-%dT%H%M%SZ")
        names = itertools.chain([stamp], (f"{stamp}-{number}" for number in itertools.count(2)))
        kept = next(path for name in names if not (path := folder / "history" / name).exists())
        kept.mkdir(parents=True)
        for name in FILES:
            with contextlib.suppress(FileNotFoundError):
                (folder / name).rename(kept / name)


def earlier_reports(folder: Path) -> Iterator[dict[str, Any]]:
    """The newest first."""
    for path in sorted(folder.glob("history/*/report.json"), reverse=True):
        with contextlib.suppress(OSError, ValueError):
            yield json.loads(path.read_text())


def last_pass(folder: Path, nodes: Collection[str]) -> list[dict[str, Any]]:
    """The sweeps of the newest report on exactly these nodes that has no error and nothing slow."""
    for report in earlier_reports(folder):
        with contextlib.suppress(KeyError, TypeError):
            slow = any(one["id"].startswith(("slow-", "bandwidth-")) for one in report["findings"])
            if report["verdict"] != "fail" and report["allreduce"] and not slow and set(report["nodes"]) == set(nodes):
                return list(report["allreduce"])
    return []
