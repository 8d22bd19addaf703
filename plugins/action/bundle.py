"""Make a bundle, or hand one's packages to the nodes."""

from __future__ import annotations

from ..plugin_utils._ansible.long_running import StepsAction
from ..plugin_utils._components.bundle.apply import STEPS


class ActionModule(StepsAction):
    steps = STEPS
