"""A check's result, for node_exporter's textfile collector."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Iterable

from ....module_utils._base import files
from .result import Result

_VERDICTS = ("pass", "warn", "fail", "unknown")


def _labels(**values: str) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    return "{" + ",".join(f'{name}="{value.translate(escapes)}"' for name, value in values.items()) + "}"


def _gauges(name: str, meaning: str, samples: Iterable[tuple[str, float]]) -> str:
    lines = [f"ringup_health_{name}{labels} {int(value)}\n" for labels, value in samples]
    return "".join([f"# HELP ringup_health_{name} {meaning}\n# TYPE ringup_health_{name} gauge\n", *lines])


def _gauge(name: str, meaning: str, value: float) -> str:
    return _gauges(name, meaning, [("", value)])


def text_of(result: Result, interval: int) -> str:
    """No label holds evidence or a device, so the number of series is bounded by that of the findings' ids."""
    verdicts = [(_labels(verdict=one), one == result.verdict) for one in _VERDICTS]
    findings = Counter(_labels(id=one.id, severity=one.severity) for one in result.findings)
    service = result.service
    families = [
        _gauges("verdict", "1 for the verdict of the last check.", verdicts),
        _gauges("findings", "The findings of the last check.", sorted(findings.items())),
        _gauge("last_check_timestamp_seconds", "When the last check ended.", result.time),
        _gauge("interval_seconds", "The time between checks.", interval),
        _gauge("check_failed", "1 if the last check could not see all of the node.", bool(result.failure)),
        _gauge("drained", "1 if the checks have drained the node.", service.is_drained),
        _gauge("stays_out", "1 if only an administrator will put it back.", service.stays_out),
        _gauge("held_by_ceiling", "1 if only the ceiling keeps it in service.", service.is_held_by_ceiling),
        _gauge("slurm_failed", "1 if Slurm was needed, and did not answer or refused.", bool(service.fault)),
    ]
    return "".join(families)


def write(path: str, text: str) -> None:
    """Not `files.write`, which follows a link: the folder often belongs to node_exporter's account."""
    files.make_folders(os.path.dirname(path))
    # The collector reads only names that end in .prom.
    handle, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".ringup-")
    try:
        with os.fdopen(handle, "w", encoding="utf-8") as out:
            os.fchmod(handle, 0o644)
            out.write(text)
        os.replace(draft, path)
    finally:
        files.remove(draft)
