"""Build, copy and run the job container."""

from __future__ import annotations

from ..plugin_utils._ansible.long_running import StepsAction
from ..plugin_utils._components.container.apply import STEPS


class ActionModule(StepsAction):
    steps = STEPS
