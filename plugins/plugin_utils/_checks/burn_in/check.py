"""Whether every GPU computes rightly and as fast as its peers under full load. Only `accept` asks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....module_utils._checks.burn_in import dcgm
from ....module_utils._checks.burn_in.model import Programme
from ....module_utils._checks.burn_in.steps import AGENT, LOAD, AgentRequest, LoadRequest
from ..._plan.mode import Mode
from ..busy import running_jobs
from ..check import Check, Context, Part, Phase
from ..gpu_state import ready
from ..observations import StepRequest
from ..slurm import results as slurm
from .findings import findings

# For the memory test and the copies on the slowest bus, and for workers that hang.
_BESIDE_THE_BURN = 1800


def _may_be_loaded(context: Context) -> set[str]:
    """Slurm must grant a node, unless it is out of service, as one that is back from repair is."""
    seen = context.seen
    able = ready(seen).keys() - running_jobs(seen)
    if not context.plan.proof.slurm:
        return able
    spare = {
        host
        for host, state in slurm.states(seen).items()
        if not (state.fault or state.lacks_commands) and (state.node is None or state.node.is_out_of_service)
    }
    granted = set() if seen.unprivileged else set(slurm.choice(seen).hosts) & set(context.fit)
    return able & (spare | granted)


def _queue_wait(context: Context) -> int:
    return context.seen.settings.queue_wait if context.plan.proof.slurm else 0


def _agent_requests(context: Context) -> Iterator[StepRequest[AgentRequest]]:
    seen, given = context.seen, context.seen.settings
    if seen.mode is not Mode.ACCEPT:
        return
    able = _may_be_loaded(context)
    programme = Programme(60 * given.accept_minutes, given.accept_dcgm_level, given.deadline_factor)
    lifetime = context.stretched(60 + 30 * context.batches) + _queue_wait(context)
    for name in (name for name in context.hosts if name in able):
        user = None if name in seen.unprivileged else context.plan.proof.user
        yield StepRequest(
            name, AgentRequest(context.plan.nodes[name].address, context.run_id, lifetime, user, programme), 30
        )


def _load_requests(context: Context) -> Iterator[StepRequest[LoadRequest]]:
    seen, given = context.seen, context.seen.settings
    if not (agents := seen.of(AGENT)):
        return
    # A node that fails under the load would take all results with it, so one without load is preferred.
    conductors = sorted(context.connected or context.hosts, key=lambda name: name in agents)
    burn = round(60 * given.accept_minutes)
    seconds = burn + context.stretched(_BESIDE_THE_BURN + dcgm.SECONDS.get(given.accept_dcgm_level, 0))
    title = f"A burn-in of {burn} s on {sum(count for name, count in ready(seen).items() if name in agents)} GPUs"
    request = LoadRequest(context.run_id, agents, seconds, given.deadline_factor)
    if held := [name for name in slurm.choice(seen).hosts if name in agents]:
        request = replace(request, slurm=slurm.order_for(seen, held), user=context.plan.proof.launch_user)
        conductors = [name for name in conductors if name in slurm.answered(seen)]
    for name in conductors[:1]:
        yield StepRequest(name, request, seconds + _queue_wait(context) + 60, title=title)


CHECK = Check([Part(AGENT, Phase.STAND_BY, _agent_requests), Part(LOAD, Phase.BURN_IN, _load_requests)], findings)
