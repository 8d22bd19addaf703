"""The phases of a run, driven as the action `observe` drives them, with made-up answers in place of the visits."""

import json

from plugins.module_utils._base.codec import decode, to_json
from plugins.module_utils._launch.allreduce import Allreduce, row
from plugins.module_utils._launch.result import SmokeResult
from plugins.plugin_utils._run.observing import orders_for, record_outcome, record_result
from plugins.plugin_utils._run.run import NODE_PLANS

FORKS = 50


def _orders(run, phase, step, turn):
    for host in run[NODE_PLANS].names():
        for order in orders_for(run, host, phase, FORKS, turn):
            if order.step == step.name:
                yield host, order, decode(step.request, order.options)


def asked(run, phase, step, turn=0):
    """The step's requests, by host. The first call for a phase and turn fixes all of its requests."""
    return {host: request for host, _, request in _orders(run, phase, step, turn)}


def answer(run, phase, step, reply, turn=0):
    """`reply(host, request)` gives a result, or a dict as the step's error. Returns the requests, by host."""
    for host, order, request in _orders(run, phase, step, turn):
        told = reply(host, request)
        outcome = {"error" if isinstance(told, dict) else "result": told}
        record_outcome(run, host, order, json.loads(to_json(outcome)))
    return asked(run, phase, step, turn)


def record(run, step, results):
    """Store results, by host, that no phase has asked for."""
    for host, result in results.items():
        record_result(run, step, host, result)


def sweep_of(launch, seconds=1.0, problem=None):
    """What a launch would report if each message took so long."""
    ranks, hosts = sum(host.slots for host in launch.hosts), [host.name for host in launch.hosts]
    rows = [row(size, seconds, ranks, 0) for size in (2**20, 2**24)]
    return SmokeResult(Allreduce(launch.backend, ranks, hosts, not problem, 1.0, rows), problem, {}, "")
