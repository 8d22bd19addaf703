"""Run one phase of the checks on a host, and record what they saw. A fault is data here, not a failed task."""

from __future__ import annotations

import contextlib
import itertools
import time

from ..module_utils._base import progress
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.progress import showing_progress
from ..plugin_utils._checks.check import Phase
from ..plugin_utils._checks.registry import Layer
from ..plugin_utils._diagnosis.findings import warning
from ..plugin_utils._diagnosis.health.clocks import Offset
from ..plugin_utils._run import observing
from ..plugin_utils._run.observing import Order
from ..plugin_utils._run.run import CONTAINER_IN_USE, NODE_PLANS, REMARKS, SETTINGS
from ..plugin_utils._run.task import Result

# Beyond the deadline of a visit's longest step, for the login and for Python's start.
_GRACE = 20


class ActionModule(Action):
    def act(self) -> Result:
        run, given = self.ringup, self._task.args
        if self.check_mode:
            return {"skipped": True, "msg": "Check mode launches nothing."}
        if given.get("end_early_probe"):
            return {"broken_links": observing.end_early_probe(run)}
        self.note_lost_hosts()
        phase, only = Phase(given["phase"]), Layer.NETWORK if given.get("network_only") else None
        result: Result = {"skipped": True, "msg": "This phase has nothing to do here."}
        # A phase that repeats stays in one task, since even a skipped task costs a fork for every host.
        for turn in itertools.count() if phase.repeats else [0]:
            orders = observing.orders_for(run, self.host, phase, self.forks, turn, only)
            if not (orders and run.takes_part(self.host)):
                break
            result = self._carry_out(orders)
            if result:
                break
        return result

    def _carry_out(self, orders: list[Order]) -> Result:
        """In one visit, or in two where the host has a job container. The result is empty unless a visit fails."""
        visits = [orders]
        if self.host in self.ringup[CONTAINER_IN_USE]:
            visits = [[order for order in orders if order.runs_in == place] for place in ("host", "job")]
        for own in filter(None, visits):
            told = self._visit(own)
            if "outcomes" not in told and self._drop_sudo_if_refused(told):
                told = self._visit(own)
            if "outcomes" not in told:
                self.note_failure(told)
                return told if told.get("unreachable") else {"msg": told.get("msg")}
            for order, outcome in zip(own, told["outcomes"], strict=True):
                observing.record_outcome(self.ringup, self.host, order, outcome)
        return {}

    def _visit(self, orders: list[Order]) -> Result:
        calls = [{"step": one.step, "request": one.options, "seconds": one.seconds} for one in orders]
        seconds = max(one.seconds for one in orders) + _GRACE * self.ringup[SETTINGS][self.host].deadline_factor
        sent = time.time()
        with self._showing_progress(orders[0]):
            told = self.module("observe", {"calls": calls}, seconds, place=orders[0].runs_in)
        if "clock" in told:
            began, ended = told["clock"]
            observing.record_clock(self.ringup, self.host, Offset(ended - time.time(), began - sent))
        return told

    def _showing_progress(self, order: Order) -> contextlib.AbstractContextManager[None]:
        if not order.title:
            return contextlib.nullcontext()
        command = f"cat {progress.path(self.ringup.id)}"
        return showing_progress(order.title, lambda: self.ask_aside(command), self.say)

    def _drop_sudo_if_refused(self, told: Result) -> bool:
        """A job user without sudo may test the cluster as that user alone. The doctor tests what it can."""
        run = self.ringup
        needs_root = run[NODE_PLANS][self.host].escalate
        if told.get("unreachable") or not self._connection.become or (needs_root and not run.mode.examines):
            return False
        ping = self.visit("ansible.builtin.ping", {}, 30, None)
        if not ping.get("failed"):
            return False
        if needs_root:
            observing.record_no_root(run, self.host)
            if ping.get("needs_terminal"):
                run[REMARKS].put(self.host, warning("not-proven", [self.host], f"{ping['msg']}.", ""))
        self._connection.set_become_plugin(None)
        return True
