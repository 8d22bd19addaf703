"""Search NCCL's settings from the head, and keep the outcome for the report."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action, Result, display
from ..plugin_utils._checks.launches import requests as proof
from ..plugin_utils._tuning.session import remark, tune
from ..plugin_utils._tuning.target import NoLaunchError, not_tuned


class ActionModule(Action):
    def act(self) -> Result:
        if self._task.check_mode or self.host != proof.head(self.ringup):
            return {"skipped": True, "msg": "Only the head launches, and not in check mode."}
        confs = {host: given.nccl_conf for host, given in self.settings_of(self.members()[1]).items()}
        try:
            tune(self.ringup, self._launch, confs, display.display)
        except NoLaunchError as problem:
            remark(self.ringup, [not_tuned([], f"a launch was not possible: {problem}".rstrip("."), "Run tune again.")])
            if problem.result.get("finding") != "busy":
                self.note_failure(problem.result)
        except OSError as problem:
            # A failed task would take the head out of the play before its ranks are ended.
            self.note_failure({"msg": f"The controller cannot write the result: {problem}"})
        return {}

    def _launch(self, options: dict[str, Any]) -> Result:
        seconds = options["timeout"] + (options["queue"] or {}).get("wait", 0) + 60
        return self.module("ringup.cluster.smoke_allreduce", options, seconds)
