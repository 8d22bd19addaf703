"""Survey a node with the options that its variables imply, and keep the result for the plan."""

from __future__ import annotations

from ..module_utils._base.codec import decode
from ..module_utils._survey.facts import Survey
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.current_run import keeps_step
from ..plugin_utils._components.container.plan import from_inside
from ..plugin_utils._diagnosis.findings import RefusedError, error
from ..plugin_utils._run.planning import REFUSALS
from ..plugin_utils._run.run import CONTAINER_IN_USE, FAILURES, PLAN, SETTINGS, SURVEYS
from ..plugin_utils._run.task import Result


class ActionModule(Action):
    def act(self) -> Result:
        if self._task.args.get("inside"):
            return self._inside()
        strategy = str(self._templar.template(self._task.get_play().strategy))
        if not keeps_step(strategy):
            evidence = f"The play has the strategy {strategy}, but these roles need all nodes to keep in step."
            raise RefusedError([error("bad-variable", [], evidence, "Give the play `strategy: linear`.")])
        run = self.ringup
        try:
            settings = self.settings()
        except RefusedError as refusal:
            # Failing here would stop only this host. The plan stops them all.
            run[REFUSALS].put(self.host, refusal.findings)
            run[PLAN].drop()
            return {"skipped": True, "msg": str(refusal)}
        if self.host in run[FAILURES] or (self.host in run[SURVEYS] and run[SETTINGS][self.host] == settings):
            return {"skipped": True, "msg": "This run has surveyed the host already."}
        run[SETTINGS].put(self.host, settings)
        result = self.survey()
        if "survey" in result:
            run.record_survey(self.host, decode(Survey, result.pop("survey")))
            return result
        self.note_failure(result)
        # If every host failed out of the play, none would be left to write the report.
        return {"msg": result.get("msg")} if run.mode.reports and not result.get("unreachable") else result

    def _inside(self) -> Result:
        """From here on, the job container is the node."""
        run = self.ringup
        run[CONTAINER_IN_USE].put(self.host, "job")
        result = self.survey()
        if "survey" not in result:
            why = result.get("module_stderr") or result.get("msg")
            message = (
                f"Its job container cannot be entered, which takes root: {why}. See `systemctl status ringup-container`"
            )
            self.note_failure(result if result.get("unreachable") else {"msg": message, "finding": "container"})
            run[SURVEYS].drop(self.host)
            run[PLAN].drop()
            return {"msg": message}
        run.record_survey(self.host, from_inside(run[SURVEYS][self.host], decode(Survey, result.pop("survey"))))
        return result
