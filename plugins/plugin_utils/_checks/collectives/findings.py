"""The search's conclusions as findings, by stage."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._checks.collectives.steps import Trial
from ..._diagnosis.findings import Finding, error, hosts_of, listing, warning
from ..._plan.model import Plan
from ..launches.findings import launch_findings
from ..observations import Observations, derived
from .results import searched
from .search import ALL, INSIDE, PAIRS, Fault, Search

_SLOW_FIXES = {
    INSIDE: "Compare its `nvidia-smi topo -m` and `nvidia-smi nvlink -s` with a peer's, and look at ACS. Reboot it.",
    PAIRS: "Check its adapters, their cables and their PCIe links, and that GPUDirect RDMA works there.",
    ALL: "Check its adapters, its cables and its switch's uplinks.",
}


def _failure(trial: Trial, plan: Plan) -> Finding:
    assert trial.failure
    return next(launch_findings(trial.failure, plan, next(iter(plan.nodes))))


def _finding(fault: Fault, plan: Plan) -> Finding:
    if fault.trial.failure:
        told = _failure(fault.trial, plan)
        return error(told.id, fault.hosts, f"{fault.stage} failed {fault.how}. {told.evidence}", told.fix)
    evidence = f"{fault.stage} was slow {fault.how}: {fault.shortfall}."
    if fault.hosts:
        return error("slow-node", fault.hosts, evidence, _SLOW_FIXES[fault.stage])
    fix = "Check the switches between them, their uplinks and their routes."
    return warning("slow-link" if fault.stage == PAIRS else "slow-allreduce", [], evidence, fix)


def _unaccounted(search: Search, stage: str, plan: Plan, told: Sequence[Finding]) -> Iterator[Finding]:
    """A wrong result counts even if it never comes again. It may have arisen on any node of its group."""
    accused, is_told = hosts_of(told), any(one.id == "wrong-result" and not one.hosts for one in told)
    for trial in search.trials.get(stage, []):
        problem = trial.failure.problem if trial.failure else None
        where = f"{stage}, on {listing(trial.hosts, 4)},"
        if problem and problem.kind == "wrong" and not (is_told or accused.intersection(trial.hosts)):
            found, hosts = _failure(trial, plan), trial.hosts if len(trial.hosts) == 1 else []
            yield error(found.id, hosts, f"{where} went wrong once. {found.evidence}", found.fix)
        elif problem and problem.kind != "wrong" and trial in search.passing:
            found = _failure(trial, plan)
            yield warning(found.id, [], f"{where} failed once, and then worked. {found.evidence}", found.fix)


@derived
def findings_by_stage(seen: Observations) -> dict[str, list[Finding]]:
    (search, due), plan = searched(seen), seen.plan
    found: dict[str, list[Finding]] = {INSIDE: [], PAIRS: [], ALL: []}
    if plan is None:
        return found
    for stage, own in found.items():
        own += [_finding(fault, plan) for fault in search.faults if fault.stage == stage]
        own += list(_unaccounted(search, stage, plan, own))
    if due:
        bad = sum(map(search.is_bad, search.trials.get(due.stage, [])))
        evidence = f"{due.stage} was broken off" + (f", after {bad} of its trials had gone badly." if bad else ".")
        found[due.stage].append(warning("not-proven", [], evidence, "Run accept again."))
    if search.is_unjudged:
        evidence = f"{ALL} was slower than the pairs, but its sizes were too small to reach the plateau."
        fix = "Raise ringup_timeout and ringup_max_bytes, or test a part of the nodes at a time, with --limit."
        found[ALL].append(warning("not-proven", [], evidence, fix))
    return found


def findings(seen: Observations, plan: Plan, _: Sequence[Finding]) -> list[Finding]:
    return [one for own in findings_by_stage(seen).values() for one in own]
