"""Choose one NCCL from what all GPU nodes are offered, and install it."""

from __future__ import annotations

from dataclasses import asdict

from ..plugin_utils._ansible.action import Action, Result
from ..plugin_utils._components.gpu.nccl import NcclOffers, choose_nccl, wheel_name
from ..plugin_utils._diagnosis.findings import RefusedError


class ActionModule(Action):
    def act(self) -> Result:
        step, store, settings = self._task.args["step"], self.ringup.store, self.settings()
        gpu = store.get("slice", self.host)["changes"]["gpu"]
        options = {"step": step, "wheel": wheel_name(gpu["cuda"]), "index_url": settings.pip_index_url}
        if self._task.check_mode and not gpu["nccl_settled"]:
            # The choice needs the lists of a repository that check mode has not added.
            return {"changed": step == "install", "diff": {"prepared": "Would install NCCL" * (step == "install")}}
        try:
            choice = (
                None if step == "list_packages" else self._choice(gpu["cuda"], settings.nccl_version, gpu["last_nccl"])
            )
        except RefusedError as refusal:
            return {"failed": True, "msg": str(refusal), "finding": refusal.findings[0].id}
        if step == "install":
            if choice is None:
                return {"failed": True, "msg": "Another node failed before it could list the NCCL that it is offered."}
            store.put("run", "nccl", choice)
            return self.module("ringup.cluster.nccl", {**options, "kind": choice["kind"], "version": choice["version"]})
        if choice or gpu["nccl_settled"]:
            return {"skipped": True, "msg": "NCCL is chosen."}
        result = self.module("ringup.cluster.nccl", options)
        if "versions" in result:
            store.put(step, self.host, result["versions"])
        return result

    def _choice(self, cuda: str, pinned: str | None, last: str | None) -> dict[str, str] | None:
        """With batches, the first one chooses for all."""
        store = self.ringup.store
        if chosen := store.get("run", "nccl"):
            return dict(chosen)
        listed, wheels = store.all("list_packages"), store.all("list_wheels")
        hosts = [host for host in listed or [self.host] if self.ringup.takes_part(host)]
        have = {host: store.get("survey", host)["gpu"]["nccl"] or None for host in hosts}
        offers = {host: NcclOffers(listed.get(host, []), wheels.get(host), have[host]) for host in hosts}
        own_packages = store.get("shared", "stack")["source"] == "distribution"
        choice = choose_nccl(cuda, offers, pinned, distribution_packages=own_packages, last=last)
        return asdict(choice) if choice else None
