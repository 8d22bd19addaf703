"""From all observations to findings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from .._checks.gpu_state import gpu_findings
from .._checks.job_view.interfaces import interface_findings
from .._checks.job_view.logins import login_findings
from .._checks.job_view.machines import machine_findings
from .._checks.job_view.software import SUSPICIONS, software_findings, uses_another_mpi
from .._checks.launch_trial.findings import launcher_findings, own_settings_break_launch, stopping_faults
from .._checks.launches.findings import below_floor, launch_findings, limit_findings
from .._checks.launches.scaling import training_findings
from .._checks.link_speed import fall, slow_findings
from .._checks.mesh.findings import in_place_of_network, link_findings, tree_findings
from .._checks.observations import EVERY_PAIR_UP_TO, SAMPLED_PEERS, Observations
from .._plan.model import Plan
from .findings import Finding, error, merged, warning
from .masking import masked


def _inventory_names(hostnames: list[str], seen: Observations) -> list[str]:
    short = {one.partition(".")[0] for one in hostnames}
    return [name for name, node in seen.nodes.items() if node.survey.hostname.partition(".")[0] in short]


def _failures(seen: Observations) -> Iterator[Finding]:
    for host, failure in seen.failures.items():
        message = " ".join(masked(failure.message).split()).rstrip(".")
        message = message if len(message) <= 900 else f"{message[:300]} […] {message[-600:]}"
        if failure.unreachable:
            fix = "Start it or mend its login, or take it out of the inventory."
            yield error("node-unreachable", [host], f"Ansible cannot reach it: {message}.", fix)
        elif re.search("No space left on device|don't have enough free space", failure.message):
            fix = "Free some space (`df -h` and `df -i` show where), and run again."
            yield error("disk-full", [host], f'"{failure.task}" failed: {message}.', fix)
        else:
            hosts = [host] if failure.hosts is None else _inventory_names(failure.hosts, seen)
            yield error(failure.finding, hosts, f'"{failure.task}" failed: {message}.', "Mend that, and run again.")


def before_launch(seen: Observations) -> list[Finding]:
    """The errors that make a launch on all nodes pointless."""
    found = [*_failures(seen), *seen.set_aside, *(link_findings(seen, seen.plan) if seen.plan else ())]
    return [in_place_of_network(one, seen) for one in found]


def _examination(seen: Observations, plan: Plan) -> list[Finding]:
    checks = (interface_findings, software_findings, login_findings, machine_findings, tree_findings)
    return [finding for check in checks for finding in check(seen, plan)]


def _errors(findings: Iterable[Finding]) -> list[Finding]:
    return [one for one in findings if one.severity == "error"]


def sound_nodes(seen: Observations, for_jobs: bool) -> list[str]:
    """Those whose network works, and with `for_jobs` on which nothing else is known to make a job fail."""
    if seen.plan is None:
        return []
    found = before_launch(seen)
    found += [one for one in _examination(seen, seen.plan) if one.id not in SUSPICIONS] if for_jobs else []
    found += stopping_faults(seen, seen.plan) if for_jobs else []
    accused = {host for one in _errors(found) for host in one.hosts}
    return [name for name in seen.plan.nodes if name not in accused]


def _launches(seen: Observations, plan: Plan, examined: list[Finding]) -> Iterator[Finding]:
    # The doctor has left the accused nodes out of its launches, so their faults explain nothing there.
    explained = any(one.id in SUSPICIONS or not seen.doctor for one in _errors(examined))
    explained = explained or own_settings_break_launch(seen, plan)
    for result in seen.smoke:
        kind = result.problem.kind if result.problem else ""
        # A node that was lost meanwhile is told as that.
        follows_loss = kind != "wrong" and any(name in seen.failures for name in seen.launched)
        if not follows_loss and not (explained and kind in ("hang", "exit", "error", "alone")):
            yield from launch_findings(result, plan, next(iter(seen.launched or plan.nodes)))
        yield from limit_findings(result, plan)


def _unproven(seen: Observations, plan: Plan, findings: list[Finding]) -> Iterator[Finding]:
    told = {*plan.nodes, *(host for one in _errors(findings) for host in one.hosts)}
    if left_out := [name for name in seen.members if name not in told]:
        yield warning("not-proven", left_out, "They took no part in this run.", "Run without --limit to prove all.")
    looked_at = {*seen.views, *seen.view_errors, *seen.failures}
    if seen.machines and (missed := [name for name in plan.nodes if name not in looked_at]):
        yield warning("not-proven", missed, "The node that was to examine them dropped out.", "Run the doctor again.")
    if seen.speeds.unsettled:
        fix = "Run the doctor again, with --limit on them and a few others."
        yield warning("not-proven", seen.speeds.unsettled, "Their links could not be measured to the end.", fix)
    if seen.unprivileged:
        evidence = f"Without root, the logins, the limits and the all-reduce of {plan.proof.user} are not tested."
        yield warning("not-proven", seen.unprivileged, evidence, "Give Ansible's user sudo, or log in as the job user.")
    elif not seen.smoke and not _errors(findings) and not any(one.id == "busy" for one in findings):
        if uses_another_mpi(seen, plan):
            yield warning(
                "not-proven",
                [],
                "Its MPI is not Open MPI, which the all-reduce needs.",
                "Set ringup_mpi_prefix to one.",
            )
        else:
            yield warning("not-proven", [], "No all-reduce was run.", "Run ringup.cluster.run_smoke.")


def _news(known: list[Finding], more: Iterable[Finding]) -> list[Finding]:
    """`more`, without what only repeats a known kind of fault on the same hosts."""
    said = {(one.id, host) for one in known if one.severity != "info" for host in one.hosts}
    return [one for one in more if not (one.hosts and all((one.id, host) in said for host in one.hosts))]


def held_back(seen: Observations, plan: Plan, findings: list[Finding]) -> list[str]:
    """The new nodes that cannot run a job yet. A fault that names no host may be theirs."""
    faults = [one for one in findings if one.severity == "error" or one.id == "reboot-pending"]
    if any(not one.hosts for one in faults):
        return plan.joining
    named = {host for one in faults for host in one.hosts}
    # Whichever end is at fault, a job across such a pair would fail.
    new = set(plan.joining)
    for source, probe in seen.probes.items():
        peers = {one.peer for one in probe.blocked} | {one.peer for one in probe.logins if one.error}
        for peer in peers - seen.failures.keys():
            if (source in new) != (peer in new):
                named |= {source, peer}
    ready = set(seen.trials)
    if not seen.probes:
        # The user has left the proof out. A node that has its keys is then taken on trust.
        ready = {name for name, node in seen.nodes.items() if node.survey.accounts[plan.proof.user].public_key}
    return [name for name in plan.joining if name in named or name not in ready]


def diagnose(seen: Observations, proof_expected: bool = True) -> list[Finding]:
    findings, plan = before_launch(seen), seen.plan
    if plan is None:
        return merged(findings)
    examined = _examination(seen, plan)
    findings += _news(findings, _errors(examined))
    explained = {host for one in findings for host in one.hosts}
    findings += _news(findings, launcher_findings(seen, plan, explained))
    findings += _news(findings, (one for one in examined if one.severity != "error"))
    # Once the ports were probed, a firewall either is a proven fault or needs nothing. A node set aside has not left.
    moot = {"firewall": bool(seen.probes), "stale": bool(seen.set_aside)}
    findings += _news(findings, (one for one in plan.findings if not moot.get(one.id)))
    findings += _news(
        _errors(findings), _errors(later := [*_launches(seen, plan, examined), *gpu_findings(seen, plan)])
    )
    findings += _news(findings, (one for one in later if one.severity != "error"))
    findings += seen.remarks
    if seen.sampled:
        evidence = f"Each node probed {SAMPLED_PEERS} others and not all, so a fault between just two may be missed."
        findings.append(
            Finding("sampled", "info", [], evidence, f"Use --limit on up to {EVERY_PAIR_UP_TO} to probe every pair.")
        )
    findings += below_floor(seen.smoke, plan, seen.settings.min_busbw)
    findings += training_findings(seen.training)
    falls = filter(None, (fall(result.allreduce, seen.earlier) for result in seen.smoke))
    findings += list(slow_findings(seen.speeds, plan)) or list(falls)[:1]
    if proof_expected:
        findings += list(_unproven(seen, plan, findings))
    if proof_expected and (waiting := held_back(seen, plan, findings)):
        evidence = "They stay out of the hostfile, so that jobs on the other nodes go on working."
        fix = "Run site, with its proof, once they are sound."
        if not set(waiting) & {*plan.nodes, *seen.failures}:
            evidence = "The hostfile of this run's nodes lacks them, and only a run that proves them adds them."
            fix = "Run site without --limit."
        findings.append(Finding("stale", "info", waiting, evidence, fix))
    return merged(findings)
