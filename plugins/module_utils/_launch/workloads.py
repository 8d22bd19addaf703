"""The all-reduce tests that a launch can run, and what each one needs."""

from __future__ import annotations

from dataclasses import dataclass

# The network has been measured before. A framework's sweep only shows that the framework drives it.
_FRAMEWORK_MAX_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Workload:
    backend: str
    # The framework whose environment the ranks run in.
    framework: str | None = None
    needs_horovod: bool = False
    needs_gpus: bool = False
    # A cluster with GPUs runs another workload in its place.
    only_without_gpus: bool = False
    # A cap on the largest message of the sweep.
    max_bytes: int | None = None


WORKLOADS: dict[str, Workload] = {
    workload.backend: workload
    for workload in (
        Workload("mpi"),
        Workload("nccl", needs_gpus=True),
        Workload("horovod-pytorch", framework="pytorch", needs_horovod=True, max_bytes=_FRAMEWORK_MAX_BYTES),
        Workload("horovod-tensorflow", framework="tensorflow", needs_horovod=True, max_bytes=_FRAMEWORK_MAX_BYTES),
        Workload("torch-gloo", framework="pytorch", only_without_gpus=True, max_bytes=_FRAMEWORK_MAX_BYTES),
        Workload("torch-nccl", framework="pytorch", needs_gpus=True, max_bytes=_FRAMEWORK_MAX_BYTES),
        Workload("nccl-tests", needs_gpus=True),
    )
}
