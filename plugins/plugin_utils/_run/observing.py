"""The checks' requests and results in a run's store: one visit to each node for each phase."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils._base.codec import decode
from ...module_utils._checks.rdma.steps import AGENT
from ...module_utils._checks.step import Q, R, Step
from ...module_utils._launch.allreduce import Allreduce
from .._checks.check import Context, Phase
from .._checks.history import History, history_of
from .._checks.launch_trial.results import first_try_counts
from .._checks.observations import Failure, Observations, StepRequest
from .._checks.registry import CHECKS, STEPS, Layer
from .._components.openmpi.site_mpi import with_prefix
from .._diagnosis.findings import errors, warning
from .._diagnosis.health.clocks import Offset
from .._diagnosis.precedence import context_of, network_findings
from .._plan.mode import Mode
from .._plan.model import Place
from .._report.folder import earlier_reports, last_pass
from .planning import SET_ASIDE
from .run import FAILURES, MEMBERS, NODE_PLANS, PLAN, REMARKS, Run
from .store import Table, Value


@dataclass(frozen=True)
class Order:
    """One request, as a host's worker needs it for its visit."""

    step: str
    key: str
    options: Any
    seconds: int
    runs_in: Place
    title: str = ""


# The first two by the request's key.
_REQUESTS = {step.name: Table(f"requests of {step.name}", StepRequest) for step in STEPS.values()}
_RESULTS = {step.name: Table(f"results of {step.name}", step.result) for step in STEPS.values()}
_STEP_FAILURES = {step.name: Table(f"failures of {step.name}", Failure) for step in STEPS.values()}
# By phase and round, and then also by host. Requests are made once, from what was known when the round began.
_ROUNDS = Table("round", bool)
_ORDERS = Table("orders", list[Order])
_EARLIER = Value("sweeps of the last pass", list[Allreduce])
_HISTORY = Value("history", History)
_CLOCKS = Table("clock", Offset)
_UNPRIVILEGED = Table("unprivileged", bool)
_FOLLOW_UP = Value("follow-up", bool)
BROKEN_LINKS = Value("broken links", bool)


def requests_of(run: Run, step: Step[Q, Any]) -> dict[str, StepRequest[Q]]:
    stored = run[_REQUESTS[step.name]].all()
    return {key: replace(one, options=decode(step.request, one.options)) for key, one in stored.items()}


def record_result(run: Run, step: Step[Any, R], key: str, result: R) -> None:
    run[_RESULTS[step.name]].put(key, result)


def _earlier_sweeps(run: Run) -> list[Allreduce]:
    return decode(list[Allreduce], last_pass(run.report_dir, run[NODE_PLANS].names()) if run.report_dir else [])


def _history(run: Run) -> History:
    return history_of(earlier_reports(run.report_dir)) if run.report_dir and run.mode is Mode.ACCEPT else History()


def observations(run: Run) -> Observations:
    plan = run[PLAN].get()
    return Observations(
        members=run[MEMBERS].get() or [],
        plan=plan,
        nodes={name: with_prefix(node, plan.found_mpi if plan else None) for name, node in run.nodes().items()},
        mode=run.mode,
        failures=run[FAILURES].all(),
        requests={step.name: requests_of(run, step) for step in STEPS.values()},
        results={name: run[table].all() for name, table in _RESULTS.items()},
        step_failures={name: run[table].all() for name, table in _STEP_FAILURES.items()},
        set_aside=run[SET_ASIDE].get() or [],
        remarks=list(run[REMARKS].all().values()),
        unprivileged=run[_UNPRIVILEGED].names(),
        downloads_skipped=bool(run[BROKEN_LINKS].get()),
        earlier=run[_EARLIER].once(lambda: _earlier_sweeps(run)),
        clocks=run[_CLOCKS].all(),
        history=run[_HISTORY].once(lambda: _history(run)),
    )


def context(run: Run, forks: int) -> Context | None:
    seen = observations(run)
    return context_of(seen, seen.plan, run.id, forks) if seen.plan else None


def _make_orders(run: Run, phase: Phase, name: str, forks: int, only: Layer | None) -> bool:
    known = context(run, forks)
    if known is None:
        return False
    checks = [check for layer, check in CHECKS if only in (None, layer)]
    orders: dict[str, list[Order]] = {}
    for part in (part for check in checks for part in check.parts if part.phase is phase):
        for request in part.requests(known):
            run[_REQUESTS[part.step.name]].put(request.key, request)
            seconds = known.stretched(request.seconds)
            order = Order(part.step.name, request.key, request.options, seconds, part.runs_in, request.title)
            orders.setdefault(request.host, []).append(order)
    for host, own in orders.items():
        run[_ORDERS].put(f"{name} {host}", own)
    return True


def orders_for(run: Run, host: str, phase: Phase, forks: int, turn: int = 0, only: Layer | None = None) -> list[Order]:
    """`turn` counts the rounds of a phase that repeats."""
    name = f"{phase.value} {turn}"
    run[_ROUNDS].once(name, lambda: _make_orders(run, phase, name, forks, only))
    return run[_ORDERS].get(f"{name} {host}") or []


def needs_follow_up(run: Run) -> bool:
    """After EXERCISE: whether RETRY or RAILS may have something to do."""

    def decide() -> bool:
        seen = observations(run)
        return bool(seen.of(AGENT)) or not first_try_counts(seen)

    return run[_FOLLOW_UP].once(decide)


def record_outcome(run: Run, host: str, order: Order, outcome: Mapping[str, Any]) -> None:
    step = STEPS[order.step]
    if "result" in outcome:
        record_result(run, step, order.key, decode(step.result, outcome["result"]))
    elif outcome["error"].get("finding") == "busy":
        fix = outcome["error"].get("fix", "Test when it is idle.")
        run[REMARKS].put(f"{host} queue", warning("busy", [], f"{outcome['error']['msg']}.", fix))
    else:
        run[_STEP_FAILURES[step.name]].put(host, Failure.of(step.title, outcome["error"]))


def record_clock(run: Run, host: str, offset: Offset) -> None:
    """The quickest visit tells it best."""
    known = run[_CLOCKS].get(host)
    if offset.least <= offset.most and (known is None or offset.most - offset.least < known.most - known.least):
        run[_CLOCKS].put(host, offset)


def record_no_root(run: Run, host: str) -> None:
    run[_UNPRIVILEGED].put(host, True)
    run[NODE_PLANS].put(host, replace(run[NODE_PLANS][host], escalate=False, escalate_for_others=False))


def forget(run: Run) -> None:
    """Drop all requests and results, so that another proof can follow."""
    for tables in (_REQUESTS, _RESULTS, _STEP_FAILURES):
        for table in tables.values():
            run[table].clear()
    run[_ROUNDS].clear()
    run[_ORDERS].clear()
    run[_FOLLOW_UP].drop()


def end_early_probe(run: Run) -> bool:
    """Keep only whether links are broken, since the proof probes afresh. Returns that."""
    broken = bool(errors(network_findings(observations(run))))
    run[BROKEN_LINKS].put(broken)
    forget(run)
    return broken
