"""Search NCCL's settings from the head, and keep the outcome for the report."""

from __future__ import annotations

from typing import Any

from ..module_utils._checks.launches.steps import ALLREDUCE
from ..plugin_utils._ansible.action import display
from ..plugin_utils._ansible.members import MembersAction
from ..plugin_utils._run.observing import requests_of
from ..plugin_utils._run.task import Result
from ..plugin_utils._tuning.session import remark, tune
from ..plugin_utils._tuning.target import NoLaunchError, not_tuned


class ActionModule(MembersAction):
    def act(self) -> Result:
        if self.host not in {one.host for one in requests_of(self.ringup, ALLREDUCE).values()}:
            return {"skipped": True, "msg": "Only the host that launched the proof searches."}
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
        return self.module("smoke_allreduce", options, seconds, place="job")
