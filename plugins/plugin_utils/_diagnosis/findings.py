"""A finding: what was seen, on which hosts, and what to do about it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

Severity = Literal["info", "warning", "error"]
_ORDER = {"error": 0, "warning": 1, "info": 2}


@dataclass(frozen=True)
class Finding:
    id: str
    severity: Severity
    hosts: list[str]
    evidence: str
    fix: str

    @property
    def headline(self) -> str:
        where = f" on {listing(self.hosts)}" if self.hosts else ""
        return f"{self.severity}: {self.id}{where}: {self.evidence}"

    def __str__(self) -> str:
        where = f"{listing(self.hosts)}: " if self.hosts else ""
        return f"{where}{self.evidence} {self.fix}".strip()


class RefusedError(Exception):
    """The request cannot be met. It is raised before anything changes, with every reason that is known."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = merged(findings)
        super().__init__("\n".join(map(str, self.findings)))


def error(kind: str, hosts: Iterable[str], evidence: str, fix: str) -> Finding:
    return Finding(kind, "error", list(hosts), evidence, fix)


def refuse_if(findings: Sequence[Finding]) -> None:
    if findings:
        raise RefusedError(findings)


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [one for one in findings if one.severity == "error"]


def verdict_of(findings: Iterable[Finding]) -> str:
    severities = {finding.severity for finding in findings}
    return "fail" if "error" in severities else "warn" if "warning" in severities else "pass"


def hosts_of(findings: Iterable[Finding]) -> set[str]:
    return {host for one in findings for host in one.hosts}


def listing(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each thing that is said, with all its hosts, the gravest first."""
    hosts: dict[tuple[str, ...], tuple[Finding, dict[str, None]]] = {}
    for finding in findings:
        key = (finding.id, finding.severity, finding.evidence, finding.fix)
        hosts.setdefault(key, (finding, {}))[1].update(dict.fromkeys(finding.hosts))
    unique = [replace(finding, hosts=list(names)) for finding, names in hosts.values()]
    return sorted(unique, key=lambda finding: _ORDER[finding.severity])


def by_value(values: Iterable[tuple[str, object]]) -> dict[str, list[str]]:
    """The hosts that hold each value, the commonest value first."""
    groups: dict[str, list[str]] = {}
    for host, value in values:
        groups.setdefault(str(value), []).append(host)
    return dict(sorted(groups.items(), key=lambda item: -len(item[1])))


def odd_ones(groups: dict[str, list[str]]) -> list[str]:
    return [host for hosts in list(groups.values())[1:] for host in hosts]


def spread(groups: dict[str, list[str]]) -> str:
    parts = [f"{value} on {listing(hosts)}" for value, hosts in groups.items()]
    return "; ".join(parts[:6]) + (f"; and {len(parts) - 6} more values" if len(parts) > 6 else "")


def warning(kind: str, hosts: Iterable[str], evidence: str, fix: str) -> Finding:
    return Finding(kind, "warning", list(hosts), evidence, fix)


def drift(kind: str, what: str, values: Iterable[tuple[str, object]], fix: str, grave: bool = False) -> list[Finding]:
    """A finding for the hosts that differ from most, if any do. Of equally common values, the first counts as right."""
    groups = by_value(values)
    make = error if grave else warning
    return [make(kind, odd_ones(groups), f"{what} differs: {spread(groups)}.", fix)] if len(groups) > 1 else []
