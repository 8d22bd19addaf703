"""Choose and install NCCL."""

from __future__ import annotations

from ..plugin_utils._ansible.long_running import StepsAction
from ..plugin_utils._components.gpu.apply_nccl import STEPS


class ActionModule(StepsAction):
    steps = STEPS
