"""A report as JUnit XML, for CI servers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from ...module_utils._base.codec import decode
from .._diagnosis.findings import Finding, listing
from .terminal import table

_ILLEGAL = re.compile(r"[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
# A finding is repeated for each of its hosts, and its text may grow with their number.
_MOST_REPEATED = 600


@dataclass
class _Case:
    group: str
    name: str
    problems: list[str] = field(default_factory=list)
    output: list[str] = field(default_factory=list)
    skipped: str = ""


def _text(finding: Finding, most: int | None = None) -> str:
    evidence, fix = (part if part[:most] == part else f"{part[:most]}..." for part in (finding.evidence, finding.fix))
    where = f" on {listing(finding.hosts)}" if finding.hosts else ""
    return f"{finding.severity}: {finding.id}{where}: {evidence}" + (f"\nFix: {fix}" if fix else "")


def _allreduce_cases(entries: Sequence[dict[str, Any]]) -> Iterator[_Case]:
    if not entries:
        yield _Case("allreduce", "all-reduce", skipped="No all-reduce ran, so the cluster is not proven.")
    backends = [entry["backend"] for entry in entries]
    for index, entry in enumerate(entries):
        # CI servers merge cases that share a name.
        earlier = backends[:index].count(entry["backend"])
        case = _Case("allreduce", entry["backend"] + (f" ({earlier + 1})" if earlier else ""), output=[*table(entry)])
        if not entry["complete"]:
            case.problems.append("The all-reduce did not complete.")
        if wrong := sum(row["wrong"] or 0 for row in entry["rows"]):
            case.problems.append(f"The all-reduce gave wrong values: {wrong}.")
        yield case


def _stage_cases(stages: Sequence[dict[str, Any]]) -> Iterator[_Case]:
    for stage in stages:
        left_out = [f"Not on {listing(skip['hosts'])}: {skip['reason']}." for skip in stage["skipped"]]
        case = _Case("accept", stage["name"], output=left_out)
        if stage["status"] == "fail":
            case.problems.append("This stage has found an error.")
        elif left_out or stage["status"] == "absent":
            case.skipped = " ".join(left_out) or stage["note"]
        yield case


def _cases(report: Mapping[str, Any], findings: Sequence[Finding]) -> list[_Case]:
    cluster = _Case("run", "cluster")
    nodes = {name: _Case("nodes", name) for name in report.get("nodes", {})}
    for finding in findings:
        text = _text(finding, _MOST_REPEATED if len(finding.hosts) > 1 else None)
        for case in [nodes.setdefault(host, _Case("nodes", host)) for host in finding.hosts] or [cluster]:
            (case.problems if finding.severity == "error" else case.output).append(text)
    cases = [cluster, *nodes.values(), *_allreduce_cases(report.get("allreduce", []))]
    cases += _stage_cases(report.get("stages", []))
    # The verdict sets the exit status, and a CI server must not show another outcome.
    if report["verdict"] != "fail":
        for case in cases:
            case.output, case.problems = case.problems + case.output, []
    elif not any(case.problems for case in cases):
        cluster.problems.append("The verdict is fail.")
    return cases


def render(report: Mapping[str, Any]) -> str:
    findings = [decode(Finding, one) for one in report.get("findings", [])]
    cases = _cases(report, findings)
    totals = {"name": "ringup.cluster", "tests": str(len(cases)), "errors": "0"}
    totals["failures"] = str(sum(bool(case.problems) for case in cases))
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, skipped=str(sum(bool(case.skipped) for case in cases)))
    if report.get("time"):
        suite.set("timestamp", report["time"])
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=f"ringup.cluster.{case.group}", name=case.name)
        if case.skipped:
            ElementTree.SubElement(element, "skipped", message=case.skipped)
        if case.problems:
            failure = ElementTree.SubElement(element, "failure", message=case.problems[0].partition("\n")[0])
            failure.text = "\n".join(case.problems)
        if case.output:
            ElementTree.SubElement(element, "system-out").text = "\n".join(case.output)
    ElementTree.SubElement(suite, "system-out").text = "\n".join(map(_text, findings))
    ElementTree.indent(root)
    body = _ILLEGAL.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'
