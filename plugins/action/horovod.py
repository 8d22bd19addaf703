"""Build, copy and install the frameworks."""

from __future__ import annotations

from ..plugin_utils._ansible.long_running import StepsAction
from ..plugin_utils._components.frameworks.apply import STEPS


class ActionModule(StepsAction):
    steps = STEPS
