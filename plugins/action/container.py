"""Get one image onto every node, by building it once if need be, and run the job container from it."""

from __future__ import annotations

import os
from dataclasses import asdict, replace
from typing import Any

from ..module_utils._base.errors import NodeError
from ..module_utils._components.container.engine import ARCHIVE
from ..module_utils._components.container.service import Service
from ..module_utils._survey.facts import Survey
from ..module_utils._transfer.cargo import Cargo
from ..plugin_utils._ansible.action import Result
from ..plugin_utils._ansible.long_running import EndedError, PatientAction
from ..plugin_utils._components.container import plan as container
from ..plugin_utils._diagnosis.findings import by_value, warning
from ..plugin_utils._plan.build import make_plan
from ..plugin_utils._run import transfers
from ..plugin_utils._run.codec import decode


class ActionModule(PatientAction):
    def work(self, step: str) -> Result:
        self.store, self.given = self.ringup.store, self.settings()
        if step == "retire":
            return self.call("container", step=step, may_restart=self.given.restart)
        self.image, self.builder = self.store.once("run", "image", self._choose)
        if self._task.check_mode and step not in ("prepare", "look", "run"):
            return {}
        result: Result = getattr(self, f"_{step}")()
        return result

    def _choose(self) -> list[str]:
        plan, nodes = self.ringup.plan(), self.ringup.nodes()
        if plan is None:
            raise NodeError("There is no plan.")
        builder = container.builder(
            replace(plan, nodes={n: v for n, v in plan.nodes.items() if self.ringup.takes_part(n)}), nodes
        )
        return [container.image(plan, nodes[builder]), builder]

    def _long(self, step: str, image: str, **options: Any) -> Result:
        return self.attend(
            "container", f"image, {step}", step=step, engine=self.given.container, image=image, **options
        )

    def _prepare(self) -> Result:
        gpus = bool(self.store.get("slice", self.host)["gpus"])
        if self.given.container == "podman" and not gpus:
            return {}
        return self.call("container", step="prepare", engine=self.given.container, gpus=gpus)

    def _look(self) -> Result:
        if found := self.call("container", step="look", engine=self.given.container, image=self.image)["id"]:
            self.store.put("image", self.host, found)
        return {}

    def _holder(self) -> str | None:
        return str(self.store.once("run", "holder", self._find_holder) or "") or None

    def _find_holder(self) -> str | None:
        """The first member that has the commonest image of that name. Any other is replaced by this one."""
        images = self.store.all("image")
        groups = by_value((host, images[host]) for host in self.store.get("run", "members") if host in images)
        return next((hosts[0] for hosts in groups.values()), None)

    def _begin(self) -> Result:
        if self.host != self.builder or self._holder():
            return {}
        if self.given.container_image:
            self.store.put("image", self.host, self._long("pull", self.image)["id"])
            return {"changed": True}
        nodes = self.ringup.nodes()
        self._long("begin", container.base(nodes[self.host]), is_own_release=not self.given.container_base)
        self.store.put("place", self.host, "build")
        told = self.survey()
        if "survey" not in told:
            return told
        inside = decode(Survey, told["survey"])
        imagined = [replace(node, survey=container.with_image(node, inside)) for node in nodes.values()]
        # The builder is to be the one that compiles.
        imagined = [replace(one, survey=replace(one.survey, cores=int(one.name == self.host))) for one in imagined]
        plan = make_plan(self.ringup.request(imagined, self.store.get("run", "members")))
        self.store.put("outside", self.host, {kind: self.store.get(kind, self.host) for kind in ("slice", "survey")})
        self.store.put("slice", self.host, asdict(plan.nodes[self.host]))
        self.store.put("survey", self.host, asdict(container.with_image(nodes[self.host], inside)))
        return {"changed": True}

    def _finish(self) -> Result:
        self.store.drop("place", self.host)
        for kind, value in self.store.get("outside", self.host).items():
            self.store.put(kind, self.host, value)
        self.store.put("image", self.host, self._long("finish", self.image)["id"])
        return {"changed": True}

    def _lacks(self, host: str) -> bool:
        return bool(self.store.get("image", host) != self.store.get("image", self._holder() or ""))

    def _save(self) -> Result:
        if self._holder() is None:
            # The builder's own failure is the one cause to report.
            raise EndedError({"skipped": True, "msg": "The node that builds the image has failed."})
        if self.host != self._holder():
            return {}
        lacking = [
            host for host in self.variables["ansible_play_batch"] if self.ringup.takes_part(host) and self._lacks(host)
        ]
        if lacking:
            saved, (folder, name) = self._long("save", self.image), os.path.split(ARCHIVE)
            shipment = transfers.Shipment(
                Cargo(folder, {name: saved["checksum"]}, {name: saved["size"]}), holder=self.host
            )
            self.store.put("run", "image saved", True)
            for host in (self.host, *lacking):
                transfers.order(self.store, host, shipment)
        return {"changed": bool(lacking)}

    def _load(self) -> Result:
        """The holder only throws its archive away."""
        if not self.store.get("run", "image saved"):
            return {}
        lacks = self._lacks(self.host)
        if lacks or self.host == self._holder():
            self._long("load" if lacks else "discard", self.image)
        return {"changed": lacks}

    def _run(self) -> Result:
        if self._holder() is None:
            return {"changed": self._task.check_mode, "diff": {"prepared": f"build {self.image}"}}
        node = self.store.get("slice", self.host)
        service = Service(
            engine=node["changes"]["container"]["engine"],
            image=self.image,
            users=node["users"],
            volumes=self.given.container_volumes,
            gpus=bool(node["gpus"]),
            may_restart=self.given.restart,
            **node["changes"]["limits"],
        )
        result = self.call("container", step="run", service=asdict(service))
        if result["pending"]:
            evidence = result["reason"]
            fix = "When no job runs in it, run site with ringup_restart=true."
            self.ringup.record_remark(self.host, warning("restart-pending", [self.host], evidence, fix))
        self.store.put("container", self.host, not (self._task.check_mode and result["changed"]))
        return result
