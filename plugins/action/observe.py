"""Run one step of the proof on a host, and record what it saw. A fault is data here, not a failed task."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from ..module_utils._checks.launch_trial import trial as launch_trial
from ..module_utils._launch.allreduce import Allreduce
from ..module_utils._launch.result import SmokeResult
from ..plugin_utils._ansible.action import Action, Result
from ..plugin_utils._checks.job_view import requests as closer_look
from ..plugin_utils._checks.launch_trial import requests as trials
from ..plugin_utils._checks.launches import requests as proof
from ..plugin_utils._checks.link_speed import fall
from ..plugin_utils._checks.mesh import requests as probing
from ..plugin_utils._diagnosis.findings import warning
from ..plugin_utils._run.codec import decode
from ..plugin_utils._run.run import BACKENDS

# Step: its module, the keys that the module's result holds if it could do its work, and the seconds that it may take
# on a small cluster beyond the deadline in its options.
_STEPS = {
    "port_check": ("port_check", ["listeners"], 30),
    "listening": ("mesh_probe", ["ports"], 30),
    "probed": ("mesh_probe", ["blocked", "logins", "load"], 90),
    "launchers": ("launch_trial", ["trials"], 30),
    "gpu_state": ("gpu_state", ["state"], 180),
    "examined": ("examine", ["views", "machine"], 120),
    "agent": ("link_speed", ["port"], 30),
    "speeds": ("link_speed", ["speeds"], 90),
    **dict.fromkeys(BACKENDS, ("smoke_allreduce", [one.name for one in fields(SmokeResult)], 60)),
    "clean_up": ("smoke_allreduce", ["ended"], 30),
}
_LAUNCHES = [backend for backend in BACKENDS if backend != "nccl-tests"]
_MEASURE_AGAIN = 2


def _launch_seconds(options: dict[str, Any]) -> int:
    if "users" in options:
        return launch_trial.seconds(len(options["users"]), options["timeout"])
    return int(options.get("timeout", 0) + (options.get("queue") or {}).get("wait", 0))


class ActionModule(Action):
    def act(self) -> Result:
        step = str(self._task.args["step"])
        if step == "forget":
            broken = proof.has_broken_links(self.ringup)
            self.ringup.forget_probes()
            return {"broken_links": broken}
        if step == "root":
            return self._try_root()
        if step == "launchers" and not self.ringup.store.get("slice", self.host)["escalate"]:
            self._do_without_root_if_refused()
        if step != "launches":
            return self._observe(step)
        # In one task, since even a skipped task costs a fork for every host.
        results = [*map(self._launch, _LAUNCHES), self._train()]
        return next((one for one in results if one.get("unreachable")), None) or results[0]

    def _try_root(self) -> Result:
        result = self.module("ansible.builtin.ping", {}, 30)
        if result.get("failed"):
            self.ringup.record_no_root(self.host)
        if result.get("needs_terminal"):
            self.ringup.record_remark(self.host, warning("not-proven", [self.host], f"{result['msg']}.", ""))
        return {}

    def _do_without_root_if_refused(self) -> None:
        """A job user who has no sudo may still test the cluster, as that user alone."""
        if self._connection.become and self.module("ansible.builtin.ping", {}, 30).get("failed"):
            self._connection.set_become_plugin(None)

    def _observe(self, step: str) -> Result:
        module, keys, seconds = _STEPS[step]
        options = self._options(step)
        # A node that is lost would cost every later step its whole deadline.
        lost = self.ringup.store.get("failure", self.host, {}).get("unreachable")
        if options is None or lost:
            return {"skipped": True, "msg": "This step has nothing to do here."}
        # The head of a cluster that someone else built logs in to all the others.
        seconds += _launch_seconds(options) + 4 * (len(options.get("logins", ())) + len(options.get("visits", ())))
        result = self.module(f"ringup.cluster.{module}", options, seconds + len(options.get("peers", ())))
        if keys[0] not in result:
            self._note(result)
            return result if result.get("unreachable") else {"msg": result.get("msg")}
        self.ringup.store.put(step, self.host, {key: result[key] for key in keys})
        return {"msg": result.get("msg", "")}

    def _note(self, result: Result) -> None:
        if result.get("finding") == "busy":
            fix = "Test when it is idle, or raise ringup_queue_wait. `qstat -f -explain aE` shows the queue's state."
            self.ringup.record_remark(f"{self.host} queue", warning("busy", [], f"{result['msg']}.", fix))
        else:
            self.note_failure(result)

    def _launch(self, backend: str) -> Result:
        """A fall in bandwidth counts only if it stays."""
        result = self._observe(backend)
        for _ in range(_MEASURE_AGAIN):
            sweep = self.ringup.store.get(backend, self.host)
            if (
                sweep
                and not sweep["problem"]
                and fall(decode(Allreduce, sweep["allreduce"]), self.ringup.earlier_sweeps())
            ):
                result = self._observe(backend)
        return result

    def _train(self) -> Result:
        options = self._options("training")
        for number, launch in enumerate(proof.training_launches(options) if options else ()):
            result = self.module("ringup.cluster.training_benchmark", launch, _launch_seconds(launch["launch"]) + 60)
            if "training" not in result:
                self._note(result)
                return {"msg": result.get("msg")}
            self.ringup.store.put("training", str(number), result["training"])
            if result["training"]["problem"]:
                break
        return {"skipped": not options}

    def _options(self, step: str) -> dict[str, Any] | None:
        run, node = self.ringup, self.ringup.store.get("slice", self.host)
        forks = int(self.variables.get("ansible_forks", 5))
        if step == "clean_up":
            return {"state": "absent", "run_id": run.id} if proof.needs_clean_up(run) else None
        if step == "port_check":
            self.note_lost_hosts()
            return {"port": node["ssh_port"], "address": node["address"]} if node["ssh_port"] else None
        if step == "listening":
            return {"state": step, "address": node["address"], **probing.listen_options(run, forks)}
        if step == "probed":
            return {"state": step, "ssh_port": node["ssh_port"], **probing.probe_options(run, self.host)}
        if step == "launchers":
            return trials.trial_options(run, self.host)
        if step == "gpu_state":
            # With broken links the driver was not installed, and its lack would be told as a second fault.
            return {} if node["gpus"] and not (run.mode == "apply" and proof.has_broken_links(run)) else None
        if step == "examined":
            return closer_look.examine_options(run, self.host)
        if step == "agent":
            return closer_look.agent_options(run, self.host, forks)
        if step == "speeds":
            return closer_look.speeds_options(run, self.host)
        # The options of a launch depend on how the one before it went, which only the head's worker knows yet.
        if self.host != proof.head(run):
            return None
        options = proof.launch_options(run, step)
        return options if options.pop("head") else None
