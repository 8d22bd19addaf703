"""Taking this node out of Slurm's service for an error, and putting it back."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from dataclasses import replace

from ....module_utils._components.health import reasons, stored
from ....module_utils._components.health.stored import DrainState, Upkeep
from ....module_utils._schedulers.slurm import control
from ....module_utils._survey.slurm_facts import SlurmNode
from ..._diagnosis.findings import Finding
from . import ceiling
from .result import Result, Service

_HEALTHY_CHECKS = 3
_MOST_DRAINS, _DAY = 3, 86400
_SECONDS = 10
# A resume would cancel a reboot or a power-down that someone has asked for, or Slurm would refuse it.
_NOT_TO_RESUME = ("REBOOT", "POWER", "INVALID_REG", "FAIL")


def _update(name: str, state: str, *more: str) -> None:
    control.ask("scontrol", "update", f"NodeName={name}", f"State={state}", *more, seconds=_SECONDS)


def _all_nodes() -> list[SlurmNode]:
    return control.nodes(seconds=_SECONDS)


def _as_recorded(state: DrainState) -> Service:
    if not state.is_confirmed:
        return Service()
    return Service(is_drained=True, stays_out=state.stays_out, remark=f"It is drained: {state.reason}")


def _drained(state: DrainState) -> Service:
    return replace(_as_recorded(state), takes_no_jobs=True)


def _held(most: int) -> Service:
    remark = f"It stays in service, since ringup_drain_ceiling allows no more drained nodes than {most}."
    return Service(is_held_by_ceiling=True, remark=remark)


def _is_claimed(node: SlurmNode) -> bool:
    return bool(node.reason) or "DRAIN" in node.states


def _left_to_others(node: SlurmNode) -> Service:
    remark = f"Slurm has a reason for it already, which stays: {node.reason}"
    return Service(takes_no_jobs="DRAIN" in node.states, remark=remark)


def _confirm(name: str, state: DrainState, most: int, earlier: Collection[str]) -> Service:
    if ceiling.may_stay_drained(name, most, earlier, _all_nodes):
        state = replace(state, is_confirmed=True, drains=[*state.drains, time.time()])
        stored.keep(state)
        return _drained(state)
    if any(reasons.is_drained_for(node, state.reason) for node in control.nodes([name], _SECONDS)):
        _update(name, "UNDRAIN")
    stored.keep(DrainState(drains=state.drains))
    return _held(most)


def _drain(node: SlurmNode, finding: Finding, state: DrainState, most: int) -> Service:
    # Only a node in service asks for all nodes. That answer may be slow, and has the later word on this one.
    known = [] if _is_claimed(node) else _all_nodes()
    node = next((one for one in known if one.name == node.name), node)
    if _is_claimed(node):
        return _left_to_others(node)
    earlier = ceiling.drained_by_checks(known)
    if len(earlier) >= most:
        return _held(most)
    drains = [then for then in state.drains if time.time() - then < _DAY]
    reason, stays_out = reasons.for_finding(finding.id, finding.evidence), len(drains) + 1 >= _MOST_DRAINS
    if stays_out:
        reason += f" Drained {_MOST_DRAINS} times in a day, it stays out until: {reasons.resume_command(node.name)}"
    # Before the drain, so that the next check finishes what this one may be killed in.
    state = DrainState(reason, stays_out=stays_out, drains=drains)
    stored.keep(state)
    _update(node.name, "DRAIN", f"Reason={reason}")
    return _confirm(node.name, state, most, earlier)


def _may_return(node: SlurmNode, state: DrainState, result: Result, interval: int) -> bool:
    if state.stays_out or any(one.startswith(_NOT_TO_RESUME) for one in node.states):
        return False
    # slurmd also checks at each of its starts.
    has_lasted = result.ended - result.healthy_since >= (_HEALTHY_CHECKS - 1) * interval
    return result.healthy_checks >= _HEALTHY_CHECKS and has_lasted


def _act(result: Result, settings: Upkeep, state: DrainState) -> Service:
    node = control.own_node(_SECONDS)
    if node is None:
        return Service(remark=f"Slurm has no node {os.uname().nodename}, so there is none to drain.")
    if state.reason and not reasons.is_drained_for(node, state.reason):
        # An administrator has resumed it or taken it over, which is a fresh start. Or our drain never arrived.
        state = DrainState(drains=[] if state.is_confirmed else state.drains)
        stored.keep(state)
    if not state.reason:
        wants_drain = result.errors and settings.most_drained
        return _drain(node, result.errors[0], state, settings.most_drained) if wants_drain else Service()
    if not state.is_confirmed:
        return _confirm(node.name, state, settings.most_drained, earlier=())
    if not _may_return(node, state, result, settings.interval):
        return _drained(state)
    # This also ends the state DOWN, into which a reboot puts a drained node while it keeps our reason.
    _update(node.name, "RESUME")
    stored.keep(DrainState(drains=state.drains))
    return Service(remark="It has stayed healthy, and is back in service.")


def act_on(result: Result, settings: Upkeep, is_interval: bool) -> Service:
    """The controller hears only from a node that is to be drained, and each interval from one that we have drained."""
    state = stored.drain_state()
    if is_interval:
        stored.keep(state)
    if not ((result.errors and settings.most_drained) or (state.reason and is_interval)):
        return _as_recorded(state)
    try:
        return _act(result, settings, state)
    except control.NoAnswerError as problem:
        return replace(_as_recorded(stored.drain_state()), fault=str(problem))
