"""The nodes that Slurm cannot or will not run the tests on."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ....module_utils._checks.gpu_state.steps import GPU_STATE
from ..._diagnosis.findings import Finding, Severity, error, warning
from ..._diagnosis.masking import masked
from ..._plan.model import Plan
from ..observations import Observations
from .results import answered, choice, slurm_nodes, states
from .setup import site_or


def unanswered(seen: Observations, plan: Plan, explained: Collection[str]) -> Iterator[Finding]:
    faults = {host: masked(state.fault) for host, state in states(seen).items() if state.fault}
    left = [host for host in faults if host not in explained]
    if not left:
        return
    if set(answered(seen)) - {host for host, state in states(seen).items() if state.has_slurmctld}:
        fix = "Check its way to the controller's port, and SlurmctldHost in its slurm.conf."
        for host in left:
            yield error("slurm", [host], f"Slurm's controller answers other nodes, but not it: {faults[host]}.", fix)
        return
    head, is_ours = plan.members[0], bool(plan.proof.slurm and plan.proof.slurm.is_ours)
    # A fault of the controller's own host cuts all others off.
    if any(states(seen)[host].has_slurmctld for host in explained if host in states(seen)):
        return
    has_stopped = is_ours and head in states(seen) and not states(seen)[head].has_slurmctld
    evidence = f"Slurm's controller does not answer: {faults[left[0]]}."
    fix = "See `systemctl status slurmctld` on the controller, and whether the nodes reach its port."
    yield error("slurm", [head] if has_stopped else [], evidence, site_or(plan, fix) if has_stopped else fix)


def _awaits_reboot(seen: Observations, host: str) -> bool:
    return host in seen.of(GPU_STATE) and bool(seen.of(GPU_STATE)[host].reboot_for)


def out_of_service(seen: Observations, plan: Plan, explained: Collection[str]) -> Iterator[Finding]:
    for host, node in slurm_nodes(seen).items():
        is_deliberate = node.is_out_of_service and node.reason not in ("", "Not responding")
        if node.is_out_of_service:
            reason = f": {masked(node.reason).rstrip('.')}" if node.reason else ""
            evidence = f"Slurm has it as {'+'.join(node.states)}, so nothing was launched there{reason}."
            fix = f"Once it is mended: scontrol update nodename={node.name} state=resume."
            yield warning("drained", [host], evidence, fix)
        if not (states(seen)[host].has_slurmd or is_deliberate or host in explained or _awaits_reboot(seen, host)):
            fix = "Start it: systemctl start slurmd. `journalctl -u slurmd` tells why it has stopped."
            yield error("slurm", [host], "Its slurmd does not run.", fix)


def left_out(seen: Observations, plan: Plan) -> Iterator[Finding]:
    chosen = choice(seen)
    if chosen.busy:
        fix = "Test when they are idle, or set ringup_queue_wait to wait for them."
        yield warning("busy", chosen.busy, "Slurm's jobs hold them, so they were left alone and are not proven.", fix)
    if chosen.elsewhere:
        evidence = "They are in no working partition of Slurm's with the others, so nothing was launched there."
        yield warning("not-proven", chosen.elsewhere, evidence, "Test them with --limit.")
    for host, state in states(seen).items():
        if state.node is None and not state.fault:
            # As a login node or the controller is.
            is_usual = host == plan.members[0] and state.conf and not plan.nodes[host].gpus
            severity: Severity = "info" if is_usual else "warning"
            evidence = "Slurm has no such node, so nothing was launched there."
            by_hand = "To run jobs there, add it to slurm.conf. ringup_through_queue=false launches without Slurm."
            yield Finding("not-proven", severity, [host], evidence, site_or(plan, by_hand))
