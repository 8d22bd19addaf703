"""Whether the Slurm that the nodes belong to is sound, whoever set it up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._checks.slurm.model import KeysRequest, StateRequest
from ....module_utils._checks.slurm.steps import KEYS, STATE
from ..._diagnosis.findings import Finding, errors, hosts_of
from ..._plan.model import Plan
from ..check import Check, Context, Part, Phase
from ..observations import Observations, StepRequest
from . import service, setup
from .results import states

# So many nodes stand for all, since any one or two may be the odd ones.
_FEW = 3


def _state_requests(context: Context) -> Iterator[StepRequest[StateRequest]]:
    seen, proof = context.seen, context.plan.proof
    hosts = context.hosts if proof.slurm and not seen.downloads_skipped else []
    few = sorted(hosts, key=lambda host: seen.nodes[host].survey.slurm.node is None)[:_FEW]
    for host in hosts:
        yield StepRequest(host, StateRequest([proof.launch_user], seen.doctor, with_cluster=host in few), 120)


def _key_requests(context: Context) -> Iterator[StepRequest[KeysRequest]]:
    """From hosts that the controller answers and from others, since the first hosts may all have one wrong key."""
    made = {host: state for host, state in states(context.seen).items() if state.credential}
    refused, let_in = [host for host in made if made[host].fault], [host for host in made if not made[host].fault]
    chosen = {*refused[:_FEW], *let_in[:_FEW]}
    request = KeysRequest({host: state.credential for host, state in made.items() if host in chosen})
    return (StepRequest(host, request, 60) for host in context.hosts if host in made)


def _findings(seen: Observations, plan: Plan, causes: Sequence[Finding]) -> list[Finding]:
    found = [*setup.credential_faults(seen, plan), *setup.uid_faults(seen, plan), *setup.conf_faults(seen, plan)]
    explained = hosts_of(errors([*causes, *found]))
    # A controller that cannot be reached answers nobody.
    if not (plan.proof.slurm and plan.proof.slurm.is_ours and plan.members[0] in seen.failures):
        found += service.unanswered(seen, plan, explained)
    found += service.out_of_service(seen, plan, explained)
    found += [*service.down(seen), *setup.gres_faults(seen, plan), *service.left_out(seen, plan)]
    return [*found]


CHECK = Check([Part(STATE, Phase.PREPARE, _state_requests), Part(KEYS, Phase.EXERCISE, _key_requests)], _findings)
