"""Whether a real all-reduce, launched as users launch their jobs, gives the right sums."""

from __future__ import annotations

from ....module_utils._checks.launches.steps import ALLREDUCE, CLEAN_UP, SRUN, TRAINING
from ..check import Check, Part, Phase
from . import requests
from .findings import findings

CHECK = Check(
    [
        Part(ALLREDUCE, Phase.LAUNCH, requests.allreduce_requests),
        Part(TRAINING, Phase.LAUNCH, requests.training_requests),
        Part(SRUN, Phase.LAUNCH, requests.srun_requests),
        Part(ALLREDUCE, Phase.NCCL_TESTS, requests.nccl_tests_requests),
        Part(CLEAN_UP, Phase.CLEAN_UP, requests.clean_up_requests),
    ],
    findings,
)
