"""The rows of the node table and of the versions table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._diagnosis.findings import by_value


@dataclass(frozen=True)
class Member:
    name: str
    # Empty for a host that only a finding names.
    facts: Mapping[str, Any]
    # The gravest first.
    findings: list[Mapping[str, Any]] = field(default_factory=list)

    @property
    def gpus(self) -> int:
        return self.facts.get("gpus") or 0

    @property
    def severity(self) -> str:
        return next((one["severity"] for one in self.findings if one["severity"] != "info"), "")


@dataclass(frozen=True)
class Versions:
    commonest: dict[str, str]
    # Hosts with the same versions, the largest group first.
    groups: list[tuple[list[str], dict[str, str]]]


def members(nodes: Mapping[str, Mapping[str, Any]], findings: Sequence[Mapping[str, Any]]) -> list[Member]:
    found = {name: Member(name, facts) for name, facts in nodes.items()}
    for finding in findings:
        for host in finding["hosts"]:
            found.setdefault(host, Member(host, {})).findings.append(finding)
    return list(found.values())


def versions(hosts: Sequence[Member]) -> Versions:
    known = {
        host.name: {key: str(value) for key, value in (host.facts.get("versions") or {}).items() if value}
        for host in hosts
    }
    keys = dict.fromkeys(key for own in known.values() for key in own)
    commonest = {key: next(iter(by_value((n, own[key]) for n, own in known.items() if key in own))) for key in keys}
    alike = by_value((name, sorted(own.items())) for name, own in known.items())
    return Versions(commonest, [(names, known[names[0]]) for names in alike.values()])


def offenders(history: Mapping[str, Mapping[str, Any]]) -> list[tuple[str, Mapping[str, Any]]]:
    """The one with most incidents first."""
    found = [(host, own) for host, own in history.items() if own["incidents"]]
    return sorted(found, key=lambda pair: -len(pair[1]["incidents"]))
