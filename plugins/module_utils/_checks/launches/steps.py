"""The head launches the all-reduces and the training. Any node ends what a failed test has left."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base import run_processes
from ..._launch.launch import Launch, smoke, smoke_by_srun
from ..._launch.result import SmokeResult
from ..._launch.training import TrainingResult, train
from ..step import Step


@dataclass(frozen=True)
class TrainingRequest:
    launch: Launch
    horovod: bool


@dataclass(frozen=True)
class CleanUpRequest:
    run_id: str


@dataclass(frozen=True)
class Ended:
    pids: list[int]


def _train(given: TrainingRequest) -> TrainingResult:
    return train(given.launch, given.horovod)


def _clean_up(given: CleanUpRequest) -> Ended:
    return Ended(run_processes.end(given.run_id))


ALLREDUCE = Step("launches.allreduce", "Launch the all-reduce", Launch, SmokeResult, smoke)
SRUN = Step("launches.srun", "Launch an all-reduce with srun", Launch, SmokeResult, smoke_by_srun)
TRAINING = Step("launches.training", "Launch the training", TrainingRequest, TrainingResult, _train)
CLEAN_UP = Step("launches.clean_up", "End what a failed test has left running", CleanUpRequest, Ended, _clean_up)
