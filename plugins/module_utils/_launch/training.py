"""One launch of the training benchmark."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._base import remote_code
from .launch import RANK_MODULES, Launch, launched
from .lost_ranks import died
from .rank import training
from .result import lost, read_events

STEPS = 50


@dataclass(frozen=True)
class RankTiming:
    """Mean seconds of a step: waiting for input, forward and backward, and then the all-reduce and the update."""

    rank: int
    host: str
    batch: int
    input_s: float
    compute_s: float
    sync_s: float


@dataclass(frozen=True)
class TrainingResult:
    horovod: bool
    model: str
    timings: list[RankTiming]
    problem: str | None
    output: str
    # The hosts on which a rank died or froze.
    hosts: list[str] = field(default_factory=list)


def train(launch: Launch, horovod: bool) -> TrainingResult:
    arguments = {"gpus": launch.gpus, "horovod": horovod, "steps": STEPS, "seconds": launch.timeout}
    outcome = launched(
        launch, [str(launch.program), "-c", remote_code.program([*RANK_MODULES, training], "main", **arguments)]
    )
    events, other = read_events(f"{outcome.stderr}\n{outcome.stdout}", launch.hosts)
    timings = [RankTiming(**{key: value for key, value in one.items() if key != "event"}) for one in events["trained"]]
    ranks, problem = sum(host.slots for host in launch.hosts), None
    if not outcome.ok or len(timings) != ranks:
        how = (
            f"hung until the deadline of {launch.timeout} s"
            if outcome.timed_out
            else f"ended with status {outcome.status}"
        )
        problem = f"Training on {ranks} ranks {how}"
    timings.sort(key=lambda one: one.rank)
    loss = lost(launch.hosts, events, died(other)) if problem else None
    model = "ResNet-101" if launch.gpus else "small CNN"
    return TrainingResult(horovod, model, timings, problem, other, loss.hosts if loss else [])
