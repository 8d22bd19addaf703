"""What the loaded driver says of a node's GPUs."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Gpu:
    name: str
    busy: bool = False
    mig: bool = False


@dataclass(frozen=True)
class GpuState:
    """`driver` is the loaded module's version. `error` is why nvidia-smi shows no GPU."""

    driver: str = ""
    gpus: list[Gpu] = field(default_factory=list)
    error: str = ""
    nouveau: bool = False
    fabric_manager: bool = False
    reboot_for: str = ""
    hangs: bool = False
