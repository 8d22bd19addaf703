"""Install a component's packages, or the given ones, without a visit if the survey saw them all."""

from __future__ import annotations

from ..module_utils._base.errors import NodeError
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._components.registry import named
from ..plugin_utils._run.run import CONTAINER_IN_USE, SURVEYS
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        run, given = self.ringup, self._task.args
        names = named(given["component"]).packages(run.changes(self.host)) if "component" in given else given["names"]
        survey = run[SURVEYS].get(self.host)
        missing = [name for name in names if not (survey and name in survey.packages)]
        if not missing:
            return {"changed": False}
        if run[CONTAINER_IN_USE].get(self.host) == "job":
            raise NodeError(f"The image lacks {', '.join(missing)}. Add that to it", finding="container")
        return self.module("packages", {"names": missing}, place="job")
