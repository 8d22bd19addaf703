"""Deliver the large files that nodes wait for."""

from __future__ import annotations

from ..plugin_utils._ansible.long_running import StepsAction
from ..plugin_utils._run.transfers import STEPS


class ActionModule(StepsAction):
    steps = STEPS
