"""What a node's GPUs are doing."""

from __future__ import annotations

from dataclasses import dataclass

from ..step import Step
from .model import GpuState
from .state import gpu_state


@dataclass(frozen=True)
class GpuStateRequest:
    """The step needs nothing."""


GPU_STATE = Step("gpu_state.read", "Look at the GPUs", GpuStateRequest, GpuState, lambda _: gpu_state())
