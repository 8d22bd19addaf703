"""How a search went, as a table for the terminal and as findings for the report."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...module_utils._launch.allreduce import row
from .._diagnosis.findings import Finding, error, listing
from .._report.terminal import size
from .evidence import LEAST_GAIN, MOST_SLOWDOWN, Times, typical
from .knobs import spelled
from .search import Finalist, Outcome
from .target import Target, not_tuned


def table(target: Target, outcome: Outcome) -> Iterator[str]:
    baselines = [one.times for one in outcome.trials if one.times and not one.changes]
    if not baselines:
        return
    winner = outcome.winner
    columns = {"before": winner.before, "after": winner.after} if winner else {"before": typical(baselines)}

    def cells(times: Times, count: int) -> str:
        return f"{times[count]:>14.1f}{row(count, times[count] / 1e6, target.ranks, 0).busbw:>15.3f}"

    yield f"NCCL over {target.transport}, {target.ranks} ranks on {listing(target.hosts)}; median time and busbw"
    yield f"{'size':>10}" + "".join(f"{name + ' (us)':>14}{name + ' (GB/s)':>15}" for name in columns)
    for count in columns["before"]:
        yield f"{size(count):>10}" + "".join(cells(times, count) for times in columns.values())
    seconds = sum(one.seconds for one in outcome.trials)
    yield f"Tried {outcome.tried} of {outcome.possible} candidates, in {len(outcome.trials)} runs and {seconds:.0f} s."


def _figures(target: Target, one: Finalist) -> str:
    found = one.evidence
    gain = f"{found.gain:.2f} times the bandwidth at {size(target.bytes)}"
    small = f"small messages take {found.slowdown:.2f} times as long"
    return f"{spelled(one.changes)} gives {gain} (at least {found.least_gain:.2f}, from {found.pairs} pairs); {small}."


def _how_to_apply(written: Mapping[Path, list[str]]) -> str:
    if len(written) == 1:
        path = os.path.relpath(next(iter(written)))
        return f"Put the variable in {path} into the inventory, in place of any ringup_nccl_conf, and run site."
    each = listing([f"{os.path.relpath(path)} for {listing(hosts, 3)}" for path, hosts in written.items()])
    return (
        f"Put each file's variable into the inventory, in place of its hosts' ringup_nccl_conf, and run site: {each}."
    )


def _conclusion(target: Target, outcome: Outcome, written: Mapping[Path, list[str]]) -> Finding:
    if problem := outcome.broken_baseline:
        kind = "wrong-result" if problem.kind == "wrong" else "smoke-failed"
        evidence = f"The search ended, since a run with {spelled(target.start) or 'the present settings'} failed"
        return error(kind, problem.hosts, f"{evidence}: {problem.detail}.", "Run ringup.cluster.doctor.")
    if outcome.winner:
        return Finding("tuned", "info", [], _figures(target, outcome.winner), _how_to_apply(written))
    if outcome.cut_short:
        return not_tuned([], "the time ran out before a candidate could be judged", "Raise ringup_tune_seconds.")
    if all(one.problem for one in outcome.trials if one.changes):
        return not_tuned([], "every candidate failed", "See why each was dropped.")
    evidence = (
        f"No change: no candidate was surely {LEAST_GAIN - 1:.0%} faster at {size(target.bytes)}, "
        f"with small messages at most {MOST_SLOWDOWN - 1:.0%} slower."
    )
    if outcome.finalists:
        evidence += f" The best, {_figures(target, outcome.finalists[0])}"
    more = "A larger ringup_tune_seconds tries more candidates." if outcome.tried < outcome.possible else ""
    return Finding("no-change", "info", [], evidence, more)


def findings(target: Target, outcome: Outcome, written: Mapping[Path, list[str]]) -> Iterator[Finding]:
    yield _conclusion(target, outcome, written)
    for trial in outcome.trials:
        if trial.problem and trial.changes:
            evidence = f"{spelled(trial.changes)} was dropped: {trial.problem.detail}."
            if trial.problem.kind == "wrong":
                fix = "No setting should change a sum. Before you train, test memory, cables and adapters."
                yield error("wrong-result", trial.problem.hosts, evidence, fix)
            else:
                yield Finding("candidate-dropped", "info", trial.problem.hosts, evidence, "")
