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
    proof = context.plan.proof
    for at, host in enumerate(context.hosts if proof.slurm and not context.seen.downloads_skipped else ()):
        yield StepRequest(host, StateRequest([proof.launch_user], context.seen.doctor, with_cluster=at < _FEW), 90)


def _key_requests(context: Context) -> Iterator[StepRequest[KeysRequest]]:
    made = {host: state.credential for host, state in states(context.seen).items() if state.credential}
    request = KeysRequest(dict(list(made.items())[:_FEW]))
    return (StepRequest(host, request, 60) for host in context.hosts if host in made)


def _findings(seen: Observations, plan: Plan, causes: Sequence[Finding]) -> list[Finding]:
    found = [*setup.credential_faults(seen, plan), *setup.uid_faults(seen, plan), *setup.conf_faults(seen, plan)]
    explained = hosts_of(errors([*causes, *found]))
    # A controller that cannot be reached answers nobody.
    if not (plan.proof.slurm and plan.proof.slurm.is_ours and plan.members[0] in seen.failures):
        found += service.unanswered(seen, plan, explained)
    found += service.out_of_service(seen, plan, explained)
    return [*found, *setup.gres_faults(seen, plan), *service.left_out(seen, plan)]


CHECK = Check([Part(STATE, Phase.PREPARE, _state_requests), Part(KEYS, Phase.EXERCISE, _key_requests)], _findings)
