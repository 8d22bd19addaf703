"""What the nodes of one Slurm must agree on: the munge key, the time, uids, slurm.conf, and their GPUs."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._checks.gpu_state.steps import GPU_STATE
from ..._diagnosis.findings import Finding, Severity, by_value, error, listing, odd_ones, spread, warning
from ..._diagnosis.health.clocks import clock_findings
from ..._plan.model import Plan
from ..observations import Observations
from .results import odd_keys, slurm_nodes, states

# A job's credential lasts this long. munge's own lasts 300 s.
_MOST_SKEW = 120.0


def site_or(plan: Plan, by_hand: str) -> str:
    return "Run site." if plan.proof.slurm and plan.proof.slurm.is_ours else by_hand


def credential_faults(seen: Observations, plan: Plan) -> Iterator[Finding]:
    for host, state in states(seen).items():
        if state.munge_fault:
            evidence = f"munge makes no credential there: {state.munge_fault.rstrip('.')}."
            yield error("slurm-credential", [host], evidence, "Start it: systemctl restart munge slurmd.")
    if odd := odd_keys(seen):
        others = [host for host, state in states(seen).items() if state.credential and host not in odd]
        evidence = f"Its munge key is not that of {listing(others, 3)}."
        by_hand = f"Copy /etc/munge/munge.key from {others[0]}, and restart munge and Slurm's daemons."
        is_head = plan.members[0] in odd
        yield error("slurm-credential", odd, evidence, by_hand if is_head else site_or(plan, by_hand))
    clocks = {host: one for host, one in seen.clocks.items() if host in states(seen) and states(seen)[host].conf}
    for one in clock_findings(clocks, tolerated=_MOST_SKEW):
        yield error("slurm-credential", one.hosts, f"{one.evidence} Slurm then refuses credentials.", one.fix)


def uid_faults(seen: Observations, plan: Plan) -> Iterator[Finding]:
    """A job runs under its uid, and so as whoever has that on the node."""
    own = {host: state for host, state in states(seen).items() if state.conf}
    vital = {plan.proof.launch_user, *(state.slurm_user for state in own.values())}
    uids: dict[str, list[tuple[str, object]]] = {}
    for host, state in own.items():
        for name, uid in state.uids.items():
            uids.setdefault(name, []).append((host, uid))
    for name, values in uids.items():
        if len(groups := by_value(values)) > 1:
            severity: Severity = "error" if name in vital else "warning"
            evidence = f"The uid of {name} differs, and Slurm knows users by it: {spread(groups)}."
            fix = f"Give it one uid everywhere: usermod --uid {next(iter(groups))} {name}."
            yield Finding("job-user", severity, odd_ones(groups), evidence, fix)


def conf_faults(seen: Observations, plan: Plan) -> Iterator[Finding]:
    files = {host: state.keywords for host, state in states(seen).items() if state.keywords}
    groups = list(by_value((host, sorted(keywords.items())) for host, keywords in files.items()).values())
    for hosts in groups[1:]:
        usual, odd = files[groups[0][0]], files[hosts[0]]
        differing = sorted(name for name in {*usual, *odd} if usual.get(name) != odd.get(name))
        evidence = f"Its slurm.conf differs from that of {listing(groups[0], 3)}, in {listing(differing, 5)}."
        by_hand = "Put one file on all nodes, and restart slurmctld and every slurmd."
        yield warning("slurm-conf", hosts, evidence, site_or(plan, by_hand))


def gres_faults(seen: Observations, plan: Plan) -> Iterator[Finding]:
    for host, node in slurm_nodes(seen).items():
        state, present = seen.of(GPU_STATE).get(host), plan.nodes[host].gpus
        # Under MIG, Slurm counts the slices.
        if node.gpus == present or not seen.nodes[host].settings.use_gpus or (state and any(g.mig for g in state.gpus)):
            continue
        if states(seen)[host].has_other_gpus and not present:
            continue
        evidence = f"Slurm's count of GPUs there is {node.gpus}, but the node has {present}."
        fix = site_or(plan, f"Correct Gres= of {node.name} in slurm.conf, and its gres.conf.")
        if node.gpus > present:
            yield error("slurm-gres", [host], evidence, f"See what `nvidia-smi -L` lists. If that is right: {fix}")
        else:
            yield warning("slurm-gres", [host], f"{evidence} Jobs cannot ask for the others.", fix)
