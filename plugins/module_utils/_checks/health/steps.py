"""The passive checks: before a proof, and in `accept` once more after the load."""

from __future__ import annotations

from dataclasses import dataclass

from ..gpu_state import nvidia_smi
from ..step import Step
from .model import Reading
from .reading import read

_JOURNAL_SECONDS = 20


@dataclass(frozen=True)
class HealthRequest:
    with_gpus: bool
    factor: int = 1


def _read(given: HealthRequest) -> Reading:
    return read(given.with_gpus, nvidia_smi.patience() * given.factor, _JOURNAL_SECONDS * given.factor)


HEALTH = Step("health.before", "Look at the node's health", HealthRequest, Reading, _read)
HEALTH_AFTER = Step("health.after", "Look at the node's health after the load", HealthRequest, Reading, _read)
