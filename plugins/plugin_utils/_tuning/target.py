"""What there is to tune, given how the proof went, and how one run of the search is launched."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._base.codec import decode
from ...module_utils._checks.gpu_state.steps import GPU_STATE
from ...module_utils._launch.rank.pattern import FLOAT
from ...module_utils._launch.result import Problem, SmokeResult
from .._checks.gpu_state import ready
from .._checks.launches.results import sweeps
from .._checks.observations import Observations
from .._diagnosis.findings import Finding, by_value, odd_ones, spread, warning
from .evidence import Times
from .knobs import Knob, Variables, knobs_for, names_in, spelled

# Runs smoke_allreduce on the head with these options.
Launcher = Callable[[dict[str, Any]], Mapping[str, Any]]


class NoLaunchError(Exception):
    """The module could not do its work, which is no fault of a candidate."""

    def __init__(self, result: Mapping[str, Any]) -> None:
        super().__init__(result.get("msg", ""))
        self.result = dict(result)


@dataclass(frozen=True)
class Target:
    hosts: list[str]
    ranks: int
    transport: str
    bytes: int
    knobs: Sequence[Knob]
    # The inventory's values of the searched settings. They count as the baseline even before site has applied them.
    start: Variables


def not_tuned(hosts: Sequence[str], why: str, fix: str) -> Finding:
    return warning("not-tuned", hosts, f"Nothing was tuned: {why}.", fix)


def _obstacle(seen: Observations) -> Finding | None:
    if seen.plan is None:
        return None
    with_gpus = [name for name, node in seen.plan.nodes.items() if node.gpus]
    if not with_gpus:
        return not_tuned([], "no node has a GPU, and NCCL runs only on GPUs", "Run tune on a cluster with GPUs.")
    if len(with_gpus) == 1:
        why = "only one node has GPUs, so NCCL uses no network"
        return not_tuned(with_gpus, why, "Run tune on two or more nodes with GPUs.")
    if seen.of(GPU_STATE) and len(able := ready(seen)) < 2:
        why, fix = "it takes two nodes whose GPUs are idle and working", "See the other findings on these hosts."
        return not_tuned([name for name in with_gpus if name not in able], why, fix)
    return None


def choose_target(seen: Observations) -> Target | Finding:
    """Or the reason why there is none."""
    if obstacle := _obstacle(seen):
        return obstacle
    proven = next((one for one in sweeps(seen) if one.allreduce.backend == "nccl"), None)
    if proven is None or len(proven.allreduce.hosts) < 2 or any(one.problem for one in sweeps(seen)):
        return not_tuned([], "the proof did not pass on the GPUs of two nodes", "Mend the other findings first.")
    sweep = proven.allreduce
    transports = {library.get("transport") for library in proven.libraries.values()}
    knobs = knobs_for(transports)
    searched = sorted(names_in(knobs))
    confs = {host: seen.nodes[host].settings.nccl_conf for host in sweep.hosts}
    starts = {host: {name: value for name in searched if (value := conf.get(name))} for host, conf in confs.items()}
    if len(groups := by_value((host, spelled(start) or "none") for host, start in starts.items())) > 1:
        why = f"ringup_nccl_conf gives the searched settings different values: {spread(groups)}"
        return not_tuned(odd_ones(groups), why, "Give them the same values on all nodes with GPUs.")
    size = min(seen.settings.tune_bytes, sweep.rows[-1].bytes) // FLOAT * FLOAT
    transport = ", ".join(sorted(name or "an unknown transport" for name in transports))
    return Target(sweep.hosts, sweep.ranks, transport, size, knobs, starts[sweep.hosts[0]])


@dataclass
class Meter:
    """Launches as the proof did, with the settings in the ranks' environment, which beats nccl.conf."""

    target: Target
    options: Mapping[str, Any]
    launch: Launcher
    _sizes: list[int] | None = None

    def __call__(self, changes: Variables, patience: int | None) -> Times | Problem:
        timeout = min(self.options["timeout"], patience or self.options["timeout"])
        ours = {"max_bytes": self.target.bytes, "timeout": timeout, "rank_environment": self.target.start | changes}
        answer = self.launch({**self.options, **ours})
        if "allreduce" not in answer:
            raise NoLaunchError(answer)
        result = decode(SmokeResult, answer)
        if result.problem:
            return result.problem
        times = {row.bytes: row.time_us for row in result.allreduce.rows}
        # A sweep that runs out of time leaves its usual sizes, or stops short.
        self._sizes = self._sizes or list(times)
        if self.target.bytes not in times or list(times) != self._sizes:
            return Problem("hang", [], f"the sweep to {self.target.bytes} bytes did not fit in time or in GPU memory")
        return times
