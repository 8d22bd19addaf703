"""The nodes that Slurm cannot or will not run the tests on."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ....module_utils._checks.gpu_state.steps import GPU_STATE
from ....module_utils._schedulers.slurm.control import find
from ....module_utils._survey.slurm_facts import SlurmNode
from ..._diagnosis.findings import Finding, error, warning
from ..._diagnosis.masking import masked
from ..._plan.model import Plan
from ..observations import Observations
from .results import answered, choice, cluster_view, only_submits, slurm_nodes, states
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


def _drained(host: str, node: SlurmNode) -> Finding:
    reason = f": {masked(node.reason).rstrip('.')}" if node.reason else ""
    evidence = f"Slurm has it as {'+'.join(node.states)}, so nothing was launched there{reason}."
    return warning(
        "drained", [host], evidence, f"Once it is mended: scontrol update nodename={node.name} state=resume."
    )


def down(seen: Observations) -> Iterator[Finding]:
    """Slurm's reason for the members that Ansible cannot reach."""
    rosters = (node.survey.roster for node in seen.nodes.values() if node.survey.roster)
    hostnames = {member["name"]: member["hostname"] for roster in rosters for member in roster["members"]}
    taken = {node.name for node in slurm_nodes(seen).values()}
    others = [node for node in cluster_view(seen).out_of_service if node.name not in taken]
    for host, failure in seen.failures.items():
        if failure.unreachable and host not in states(seen) and (node := find(others, hostnames.get(host, host))):
            yield _drained(host, node)


def out_of_service(seen: Observations, plan: Plan, explained: Collection[str]) -> Iterator[Finding]:
    for host, node in slurm_nodes(seen).items():
        if only_submits(seen, host):
            continue
        is_deliberate = node.is_out_of_service and node.reason not in ("", "Not responding")
        if node.is_out_of_service:
            yield _drained(host, node)
        if not (states(seen)[host].has_slurmd or is_deliberate or host in explained or _awaits_reboot(seen, host)):
            fix = "Start it: systemctl start slurmd. `journalctl -u slurmd` tells why it has stopped."
            yield error("slurm", [host], "Its slurmd does not run.", fix)


def left_out(seen: Observations, plan: Plan) -> Iterator[Finding]:
    chosen = choice(seen)
    if chosen.busy:
        fix = "Test when they are idle, or set ringup_queue_wait to wait for them."
        yield warning("busy", chosen.busy, "Slurm's jobs hold them, so they were left alone and are not proven.", fix)
    if chosen.reserved:
        fix = "Test when it has ended, or name it: --reservation=NAME in ringup_slurm_job_options."
        yield warning("busy", chosen.reserved, "A reservation of Slurm's holds them, so they are not proven.", fix)
    if elsewhere := [host for host in chosen.elsewhere if not only_submits(seen, host)]:
        evidence = "They are in no working partition of Slurm's with the others, so nothing was launched there."
        yield warning("not-proven", elsewhere, evidence, "Test them with --limit.")
    without = "ringup_through_queue=false launches without Slurm."
    by_hand = f"To run jobs there, add it to slurm.conf. {without}"
    for host, state in states(seen).items():
        if state.lacks_commands:
            evidence = "Slurm's commands are not on the PATH of Ansible's user, so nothing was launched there."
            yield warning("not-proven", [host], evidence, f"Link them into /usr/local/bin. {without}")
        elif only_submits(seen, host):
            yield Finding("not-proven", "info", [host], "Slurm runs no jobs there, so nothing was launched.", by_hand)
        elif state.node is None and not state.fault:
            evidence = "It is no node of Slurm's, so nothing was launched there."
            yield warning("not-proven", [host], evidence, site_or(plan, by_hand))
