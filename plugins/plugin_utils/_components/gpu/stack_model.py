"""What the stack planner is given, and what it returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..._diagnosis.findings import Finding
from .catalogue import Modules, Source

Action = Literal["install", "keep", "replace"]


@dataclass(frozen=True)
class GpuHost:
    distribution: str
    version: str
    architecture: str
    gpus: list[str]
    # None leaves it to be inferred from the GPUs.
    nvswitch: bool | None = None
    # The full version and the modules of the driver that is installed already.
    driver: str | None = None
    modules: str | None = None
    driver_is_ours: bool = False
    replace_driver: bool = False
    # The installed driver has a module, but no nvidia-smi.
    driver_is_partial: bool = False
    # It came from a .run file, or belongs to a container's host.
    driver_is_unpackaged: bool = False
    # The CUDA versions that are installed.
    toolkits: tuple[str, ...] = ()
    # Whether a toolkit is still to be chosen to suit this host's driver.
    gets_toolkit: bool = True


@dataclass(frozen=True)
class Pins:
    cuda: str | None = None
    driver_branch: int | None = None
    modules: str | None = None
    nccl: str | None = None
    source: str = "auto"
    # The choice of an earlier run, which stands unless `cuda` is set.
    earlier_cuda: str | None = None
    # Only NVIDIA's repository has the container toolkit.
    for_containers: bool = False


@dataclass(frozen=True)
class NodeStack:
    driver_branch: int
    modules: Modules
    fabric_manager: bool
    nvlink5: bool
    action: Action
    compute_capabilities: list[str]


@dataclass(frozen=True)
class Stack:
    cuda: str | None
    source: Source
    nccl: str | None
    nodes: dict[str, NodeStack]
    without_gpu: list[str]
    findings: list[Finding]
