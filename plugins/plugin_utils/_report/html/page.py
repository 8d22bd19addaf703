"""A report as one HTML page that loads nothing and runs nothing."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from ..._diagnosis.findings import listing
from ..terminal import size
from . import charts, gpu_table, heat_map, nodes

_HERE = Path(__file__).parent
# Control characters, the marks that reorder text, and what UTF-8 cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def _code_spans(text: str) -> list[str]:
    """Prose and code by turns. A backtick without a partner stays in the prose."""
    return re.split(r"`([^`]+)`", text)


def render(report: Mapping[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(listing=listing, size=size, figure=charts.figure, code_spans=_code_spans)
    style = (_HERE / "page.css").read_text(encoding="utf-8")
    findings, allreduce, scaling = (report.get(key) or [] for key in ("findings", "allreduce", "scaling"))
    members = nodes.members(report.get("nodes") or {}, findings)
    page = environment.get_template("page.html.j2").render(
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        verdict=report["verdict"],
        time=report.get("time", ""),
        findings=findings,
        pending=report.get("pending") or [],
        allreduce=allreduce,
        scaling=scaling,
        members=members,
        versions=nodes.versions(members),
        heat=heat_map.layout(members, report.get("links") or {}),
        rails=heat_map.of_rails(members, report.get("rails") or []),
        bandwidth=charts.bandwidth(allreduce),
        stages=report.get("stages") or [],
        gpu_table=gpu_table.gpu_table(report.get("gpus") or []),
        gpu_columns=gpu_table.COLUMNS,
        trials=gpu_table.trials(report.get("collectives") or []),
        history=nodes.offenders(report.get("history") or {}),
        curve=charts.scaling(scaling),
    )
    return _UNPRINTABLE.sub("\ufffd", page.replace("\r\n", "\n"))
