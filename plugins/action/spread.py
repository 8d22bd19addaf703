"""Deliver what the nodes await: once from the controller, and from there between the nodes."""

from __future__ import annotations

import math
import secrets
from dataclasses import asdict

from ..module_utils._base.errors import NodeError
from ..plugin_utils._ansible.action import Result, display
from ..plugin_utils._ansible.long_running import PatientAction
from ..plugin_utils._run import transfers
from ..plugin_utils._run.transfers import Shipment


class ActionModule(PatientAction):
    def work(self, step: str) -> Result:
        store, changed = self.ringup.store, False
        for key, shipment in transfers.awaited(store, self.host).items():
            if step == "seed":
                # With batches, each has its own tree. It keeps its name when a node drops out.
                store.put(f"tree of {key}", self.host, f"{key} from {self.variables['ansible_play_batch'][0]}")
            self.tree = store.get(f"tree of {key}", self.host)
            if step == "seed":
                changed |= self._seed(key, shipment)
            elif step == "listen":
                self._listen(shipment)
            elif step == "conduct":
                self._conduct(shipment)
            else:
                changed |= self._send(
                    shipment, store.get(f"problem {key}", self.host, "the node that was to serve it has failed")
                )
        if step == "receive":
            store.drop("awaits", self.host)
        return {"changed": changed}

    def _step(self, step: str, shipment: Shipment, **options: object) -> Result:
        login_user = self.ringup.store.get("survey", self.host)["login_user"]
        return self.call("spread", step=step, cargo=asdict(shipment.cargo), login_user=login_user, **options)

    def _seed(self, key: str, shipment: Shipment) -> bool:
        store = self.ringup.store

        def choose() -> dict[str, object]:
            waiting = set(store.names(f"awaiting {key}"))
            hosts = [host for host in self.variables["ansible_play_batch"] if host in waiting]
            return {"root": shipment.holder if shipment.holder in hosts else hosts[0], "size": len(hosts), "key": key}

        if store.once("tree", self.tree, choose)["root"] != self.host:
            return False
        store.put("token", self.tree, secrets.token_hex(16))
        return self._send(shipment, None)

    def _listen(self, shipment: Shipment) -> None:
        store = self.ringup.store
        size, address = store.get("tree", self.tree)["size"], store.get("slice", self.host)["address"]
        if size > 1:
            lifetime = 120 + 20 * math.ceil(size / int(self.variables.get("ansible_forks", 5)))
            told = self._step(
                "listen", shipment, address=address, token=store.get("token", self.tree), lifetime=lifetime
            )
            store.put(
                f"listener {self.tree}", self.host, {"place": [address, told["port"]], "whole": not told["lacking"]}
            )

    def _conduct(self, shipment: Shipment) -> None:
        store = self.ringup.store
        if store.get("tree", self.tree)["root"] != self.host or not (listeners := store.all(f"listener {self.tree}")):
            return
        told = self.attend(
            "spread",
            "copying between the nodes",
            step="conduct",
            cargo=asdict(shipment.cargo),
            token=store.get("token", self.tree),
            places={host: one["place"] for host, one in listeners.items()},
            holders=[host for host, one in listeners.items() if one["whole"]],
        )
        for host, problem in told["problems"].items():
            store.put(f"problem {store.get('tree', self.tree)['key']}", host, problem)
        if told["served"]:
            display.display(
                f"{self.host}: {len(told['served'])} more nodes got {shipment.cargo.folder} from their peers"
            )

    def _send(self, shipment: Shipment, problem: str | None) -> bool:
        """Whatever the node still lacks comes from the controller."""
        told = self._step("lacking", shipment)
        if not told["lacking"]:
            return False
        if not shipment.sources:
            raise NodeError(f"{told['lacking'][0]} did not come from a peer: {problem or 'none has it'}. Run doctor.")
        if problem:
            display.warning(f"{self.host} is served by the controller, and not by a peer: {problem}")
        size = sum(shipment.cargo.sizes[name] for name in told["lacking"]) >> 20
        display.display(f"{self.host}: sending {size} MiB from the controller")
        for name in told["lacking"]:
            self.put(shipment.sources[name], f"{told['inbox']}/{name}")
        if lost := self._step("empty_inbox", shipment)["lacking"]:
            raise NodeError(f"{lost[0]} did not arrive. Check the free space in {shipment.cargo.folder}.")
        return True
