"""Survey a node with the options that its variables imply, and keep the result for the plan."""

from __future__ import annotations

from dataclasses import asdict

from ..module_utils._survey.facts import Survey
from ..plugin_utils._ansible.action import Action, Result, keeps_step
from ..plugin_utils._components.container.plan import from_inside
from ..plugin_utils._diagnosis.findings import RefusedError, error
from ..plugin_utils._run.codec import decode


class ActionModule(Action):
    def act(self) -> Result:
        if self._task.args.get("inside"):
            return self._inside()
        strategy = str(self._templar.template(self._task.get_play().strategy))
        if not keeps_step(strategy):
            evidence = f"The play has the strategy {strategy}, but these roles need all nodes to keep in step."
            raise RefusedError([error("bad-variable", [], evidence, "Give the play `strategy: linear`.")])
        try:
            settings = self.settings()
        except RefusedError as refusal:
            # Failing here would stop only this host. The plan stops them all.
            self.ringup.record_refusal(self.host, refusal)
            return {"skipped": True, "msg": str(refusal)}
        if self.ringup.store.get("failure", self.host) or self.ringup.record_settings(self.host, settings):
            return {"skipped": True, "msg": "This run has surveyed the host already."}
        result = self.answers()
        result = result if result.get("unreachable") or result.get("failed") else self.survey()
        if "survey" in result:
            self.ringup.record_survey(self.host, result.pop("survey"))
        else:
            self.note_failure(result)
        return result

    def _inside(self) -> Result:
        """From here on, the job container is the node."""
        store = self.ringup.store
        store.put("place", self.host, "job")
        result = self.survey()
        if "survey" not in result:
            why = result.get("module_stderr") or result.get("msg")
            message = (
                f"Its job container cannot be entered, which takes root: {why}. See `systemctl status ringup-container`"
            )
            self.note_failure(result if result.get("unreachable") else {"msg": message, "finding": "container"})
            store.drop("survey", self.host)
            store.drop("run", "plan")
            return {"msg": message}
        host, inside = (decode(Survey, data) for data in (store.get("survey", self.host), result.pop("survey")))
        self.ringup.record_survey(self.host, asdict(from_inside(host, inside)))
        return result
