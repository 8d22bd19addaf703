"""One round of NCCL's collectives: the head launches on each of some disjoint groups of nodes, side by side."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..._base import hangup, progress, remote_code
from ..._base.errors import NodeError
from ..._base.parallel import within
from ..._launch.launch import RANK_MODULES, Launch, launched
from ..._launch.rank import collectives
from ..._launch.result import SmokeResult, judge, read_events
from ..step import Step

# Each launch is an mpirun on the head.
AT_ONCE = 64


@dataclass(frozen=True)
class RoundRequest:
    # Its hosts are all that take part in any round.
    launch: Launch
    groups: list[list[str]]
    seconds: int


@dataclass(frozen=True)
class Rate:
    """Of the size that did best."""

    bytes: int
    busbw: float
    # Whether the largest size gained little on the one before.
    plateau: bool


@dataclass(frozen=True)
class Trial:
    hosts: list[str]
    ranks: int
    # By operation.
    rates: dict[str, Rate] = field(default_factory=dict)
    # Only of a launch that failed.
    failure: SmokeResult | None = None


@dataclass(frozen=True)
class Round:
    # In the order of the groups.
    trials: list[Trial]


def rates_in(output: str, ranks: int) -> dict[str, Rate]:
    """The bus bandwidth is in GB/s, and as nccl-tests has it."""
    rates: dict[str, Rate] = {}
    for row in read_events(output, [])[0]["row"]:
        operation = row["operation"]
        passes = (2 if operation == collectives.ALL_REDUCE else 1) * (ranks - 1) / ranks
        now = Rate(row["bytes"], float(f"{row['bytes'] / row['seconds'] / 1e9 * passes:.4g}"), row["plateau"])
        best = max(now, rates.get(operation, now), key=lambda one: one.busbw)
        rates[operation] = replace(best, plateau=now.plateau)
    return rates


def _program(launch: Launch) -> str:
    return remote_code.program(
        [*RANK_MODULES, collectives],
        "main",
        max_bytes=launch.max_bytes,
        seconds=launch.timeout,
        library_folders=launch.library_folders,
        wheels_nccl=launch.wheels_nccl,
    )


def _try(launch: Launch, program: str) -> Trial:
    outcome = launched(launch, [launch.python, "-c", program])
    output, ranks = f"{outcome.stderr}\n{outcome.stdout}", sum(host.slots for host in launch.hosts)
    result = judge("nccl", launch.hosts, output, outcome.status, launch.timeout if outcome.timed_out else None)
    return Trial(
        [host.name for host in launch.hosts], ranks, rates_in(output, ranks), result if result.problem else None
    )


def _round(given: RoundRequest) -> Round:
    hosts, done = {host.name: host for host in given.launch.hosts}, []
    # Python's cache of source code is not safe in threads.
    program = _program(given.launch)
    hangup.watch()
    with progress.told(given.launch.run_id) as tell:

        def attempt(at: int) -> Trial:
            # Raising would end this process before the other launches have cleaned up.
            if hangup.has_gone():
                return Trial(given.groups[at], 0)
            # A launch that fails ends the processes with its id, which must not be its neighbours' too.
            run_id = f"{given.launch.run_id}-{at}"
            trial = _try(
                replace(given.launch, hosts=[hosts[name] for name in given.groups[at]], run_id=run_id), program
            )
            done.append(at)
            tell(f"{len(done)} of {len(given.groups)} done")
            return trial

        trials = within(given.seconds, attempt, range(len(given.groups)), AT_ONCE)
    if hangup.has_gone():
        raise NodeError("The head was told to stop")
    if len(trials) < len(given.groups):
        raise NodeError(f"Only {len(trials)} of {len(given.groups)} launches ended within {given.seconds} s")
    return Round([trials[at] for at in sorted(trials)])


ROUND = Step("collectives.round", "Run NCCL's collectives", RoundRequest, Round, _round)
