"""The one result of a run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from ...module_utils._checks.mesh.steps import PROBE
from ...module_utils._launch.allreduce import Allreduce
from ...module_utils._launch.result import SmokeResult
from .._checks.acceptance import stages
from .._checks.launches.results import sweeps, trainings
from .._checks.launches.scaling import Point, curve
from .._checks.link_speed import speeds_of
from .._checks.observations import Observations
from .._diagnosis.findings import Finding, verdict_of
from .._diagnosis.masking import masked
from .._plan.model import Plan
from . import gpus, rails
from .versions import versions

SCHEMA = 1


@dataclass(frozen=True)
class Report:
    verdict: str
    nodes: dict[str, dict[str, Any]]
    findings: list[Finding]
    allreduce: list[dict[str, Any]]
    stack: dict[str, Any]
    pending: list[dict[str, Any]]
    scaling: list[Point]
    links: dict[str, Any]
    rails: list[dict[str, Any]] = field(default_factory=list)
    # Only `accept` fills these four.
    stages: list[dict[str, Any]] = field(default_factory=list)
    gpus: list[dict[str, Any]] = field(default_factory=list)
    collectives: list[dict[str, Any]] = field(default_factory=list)
    history: dict[str, dict[str, Any]] = field(default_factory=dict)
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    schema: int = SCHEMA


def verdict(findings: Sequence[Finding], allreduce: Sequence[Allreduce]) -> str:
    told = verdict_of(findings)
    if not all(one.complete for one in allreduce):
        return "fail"
    return "warn" if told == "pass" and not allreduce else told


def _entry(result: SmokeResult) -> dict[str, Any]:
    entry = asdict(result.allreduce)
    for key in next(iter(result.libraries.values()), ()):
        entry[key] = ", ".join(sorted({one[key] or "unknown" for one in result.libraries.values()}))
    if result.nccl_warnings:
        entry["warnings"] = {host: list(map(masked, texts)) for host, texts in result.nccl_warnings.items()}
    return entry


def _nodes(seen: Observations, plan: Plan) -> dict[str, dict[str, Any]]:
    ports = rails.ports_by_host(seen)
    return {
        name: {
            **{key: getattr(node, key) for key in ("address", "interface", "slots")},
            **({"gpus": node.gpus} if node.gpus else {}),
            **({"rdma_ports": ports[name]} if name in ports else {}),
            "versions": versions(seen, plan, name),
        }
        for name, node in plan.nodes.items()
    }


def make_report(seen: Observations | None, findings: Sequence[Finding]) -> Report:
    seen = seen or Observations([], None)
    blocked = sorted({(source, one.peer) for source, probe in seen.of(PROBE).items() for one in probe.blocked})
    report = Report(
        verdict=verdict(findings, [result.allreduce for result in sweeps(seen)]),
        nodes=_nodes(seen, seen.plan) if seen.plan else {},
        findings=[replace(one, evidence=masked(one.evidence)) for one in findings],
        allreduce=list(map(_entry, sweeps(seen))),
        stack=seen.plan.stack if seen.plan else {},
        pending=[
            {"action": one.id.removesuffix("-pending"), "hosts": one.hosts}
            for one in findings
            if one.id.endswith("-pending")
        ],
        scaling=curve(trainings(seen)),
        links={
            **asdict(speeds_of(seen)),
            "blocked": [{"source": source, "target": target} for source, target in blocked],
        },
        rails=rails.transfers(seen),
    )
    if not stages(seen):
        return report
    return replace(
        report,
        stages=list(map(asdict, stages(seen))),
        gpus=list(gpus.gpu_rows(seen)),
        collectives=gpus.collectives(seen),
        history=gpus.histories(seen, findings, report.time),
    )
