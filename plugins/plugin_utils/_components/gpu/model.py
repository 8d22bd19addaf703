"""A node's slice of the plan for the GPU stack."""

from __future__ import annotations

from dataclasses import dataclass

from ....module_utils._components.gpu.driver_plan import Driver


@dataclass(frozen=True)
class SourcePlan:
    # None where NVIDIA's repository is not used.
    url: str | None
    key_url: str
    fingerprint: str
    components: list[str]


@dataclass(frozen=True)
class GpuPlan:
    # None where nothing is to be installed.
    source: SourcePlan | None
    driver: Driver | None
    services: list[str]
    nvlink5: bool
    may_reboot: bool
    cuda: str
    cuda_packages: list[str]
    # All GPU nodes have the same NCCL, and it fits.
    nccl_settled: bool
    # The last NCCL that has kernels for all the cluster's GPUs, if later ones have not.
    last_nccl: str | None
    verbs: bool
