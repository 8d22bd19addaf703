"""Export or mount the shared folder, without a visit if the survey found it in order."""

from __future__ import annotations

from ..module_utils._base.errors import NodeError
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._components.shared_folder.apply import options_for
from ..plugin_utils._diagnosis.findings import warning
from ..plugin_utils._run.run import REMARKS
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        options = options_for(self.ringup, self.host, self._task.args["step"])
        if options is None:
            return {"skipped": True, "msg": "This step has nothing to do here."}
        result = self.module("shared_folder", options)
        if reason := result.get("waiting"):
            evidence = f"{self.host} has not mounted {options['share']['path']} yet. {reason}"
            if not self.ringup.mode.reports:
                raise NodeError(evidence)
            # The fault may be the head's. The proof sees all nodes, and so can say whose it is.
            remark = warning("shared-folder", [], evidence, "It goes on trying.")
            self.ringup[REMARKS].put(f"{self.host} shared folder", remark)
        return result
