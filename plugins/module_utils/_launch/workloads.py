"""The all-reduce tests that a launch can run, and what each one needs."""

from __future__ import annotations

from dataclasses import dataclass

# The network has been measured before. Horovod's sweep only shows that Horovod drives it.
_HOROVOD_MAX_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Workload:
    backend: str
    # The framework whose environment the ranks run in.
    framework: str | None = None
    needs_gpus: bool = False
    # A cap on the largest message of the sweep.
    max_bytes: int | None = None


WORKLOADS: dict[str, Workload] = {
    workload.backend: workload
    for workload in (
        Workload("mpi"),
        Workload("nccl", needs_gpus=True),
        Workload("horovod-pytorch", framework="pytorch", max_bytes=_HOROVOD_MAX_BYTES),
        Workload("horovod-tensorflow", framework="tensorflow", max_bytes=_HOROVOD_MAX_BYTES),
        Workload("nccl-tests", needs_gpus=True),
    )
}
