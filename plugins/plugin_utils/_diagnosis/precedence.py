"""From all observations to findings. Which finding hides which is decided here, and nowhere else."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from ...module_utils._checks.mesh.steps import PROBE
from .._checks.acceptance import skip_findings
from .._checks.burn_in.results import taken_by_jobs
from .._checks.check import Context
from .._checks.job_view.software import SUSPICIONS, uses_another_mpi
from .._checks.launch_trial.findings import stopping_faults
from .._checks.launch_trial.results import trials_of
from .._checks.launches.results import sweeps
from .._checks.mesh.findings import in_place_of_network
from .._checks.observations import Observations
from .._checks.registry import CHECKS, Layer, checks_of
from .._plan.model import Plan
from .findings import Finding, error, errors, hosts_of, merged, warning
from .masking import masked


def _inventory_names(hostnames: list[str], seen: Observations) -> list[str]:
    short = {one.partition(".")[0] for one in hostnames}
    return [name for name, node in seen.nodes.items() if node.survey.hostname.partition(".")[0] in short]


def _failures(seen: Observations) -> Iterator[Finding]:
    steps = {part.step.name: part.step for _, check in CHECKS for part in check.parts if not part.may_fail}
    of_steps = [pair for step in steps.values() for pair in seen.failed(step).items()]
    for host, failure in (*seen.failures.items(), *of_steps):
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


def _found(layer: Layer, seen: Observations, causes: Sequence[Finding] = ()) -> list[Finding]:
    if seen.plan is None:
        return []
    return [finding for check in checks_of(layer) for finding in check.findings(seen, seen.plan, causes)]


def network_findings(seen: Observations) -> list[Finding]:
    """Within this layer, each check's faults explain those of the next."""
    findings: list[Finding] = []
    if seen.plan:
        for check in checks_of(Layer.NETWORK):
            findings += check.findings(seen, seen.plan, errors(findings))
    return findings


def before_launch(seen: Observations) -> list[Finding]:
    """The errors that make a launch on all nodes pointless."""
    found = [*_failures(seen), *seen.set_aside, *errors(network_findings(seen))]
    return [in_place_of_network(one, seen) for one in found]


def _fabric_faults(findings: Iterable[Finding]) -> list[Finding]:
    """Those that make a job over RDMA fail, and not merely crawl."""
    return [one for one in errors(findings) if one.id != "slow-rail"]


def _without_rails(seen: Observations, plan: Plan) -> set[str]:
    faults = _fabric_faults(_found(Layer.FABRIC, seen))
    return hosts_of(faults) if all(one.hosts for one in faults) else set(plan.nodes)


def context_of(seen: Observations, plan: Plan, run_id: str, forks: int) -> Context:
    blocking = before_launch(seen)
    # A node with only a suspected fault stays in the launch, which confirms or clears it.
    setup = [one for one in _found(Layer.SETUP, seen) if one.id not in SUSPICIONS]
    scheduler = _found(Layer.SCHEDULER, seen, blocking)
    cut_off, unfit = hosts_of(errors(blocking)), hosts_of(errors([*setup, *scheduler, *stopping_faults(seen, plan)]))
    connected = [name for name in plan.nodes if name not in cut_off]
    fit = [name for name in connected if name not in unfit]
    return Context(
        *(seen, plan, run_id, forks, blocking, connected, fit),
        without_rails=lambda: _without_rails(seen, plan),
        rejected=lambda: hosts_of(errors(_found(Layer.LOAD, seen))) | taken_by_jobs(seen),
    )


def _unproven(seen: Observations, plan: Plan, findings: list[Finding]) -> Iterator[Finding]:
    told = {*plan.nodes, *hosts_of(errors(findings))}
    if left_out := [name for name in seen.members if name not in told]:
        yield warning("not-proven", left_out, "They took no part in this run.", "Run without --limit to prove all.")
    if seen.unprivileged:
        evidence = f"Without root, the logins, the limits and the all-reduce of {plan.proof.user} are not tested."
        yield warning("not-proven", seen.unprivileged, evidence, "Give Ansible's user sudo, or log in as the job user.")
    elif not sweeps(seen) and not errors(findings) and not any(one.id in ("busy", "drained") for one in findings):
        if uses_another_mpi(seen, plan):
            evidence = "Its MPI is not Open MPI, which the all-reduce needs."
            yield warning("not-proven", [], evidence, "Set ringup_mpi_prefix to one.")
        else:
            yield warning("not-proven", [], "No all-reduce was run.", "Run ringup.cluster.run_smoke.")


def _news(known: list[Finding], more: Iterable[Finding]) -> list[Finding]:
    """`more`, without what only repeats a known kind of fault on the same hosts."""
    said = {(one.id, host) for one in known if one.severity != "info" for host in one.hosts}
    return [one for one in more if not (one.hosts and all((one.id, host) in said for host in one.hosts))]


def _lesser(findings: Iterable[Finding]) -> list[Finding]:
    return [one for one in findings if one.severity != "error"]


def held_back(seen: Observations, plan: Plan, findings: list[Finding]) -> list[str]:
    """The new nodes that cannot run a job yet. A fault that names no host may be theirs."""
    faults = [one for one in findings if one.severity == "error" or one.id == "reboot-pending"]
    if any(not one.hosts for one in faults):
        return plan.joining
    named = {host for one in faults for host in one.hosts}
    # Whichever end is at fault, a job across such a pair would fail.
    new = set(plan.joining)
    for source, probe in seen.of(PROBE).items():
        peers = {one.peer for one in probe.blocked} | {one.peer for one in probe.logins if one.error}
        for peer in peers - seen.failures.keys():
            if (source in new) != (peer in new):
                named |= {source, peer}
    ready = set(trials_of(seen))
    if not seen.of(PROBE):
        # The user has left the proof out. A node that has its keys is then taken on trust.
        ready = {name for name, node in seen.nodes.items() if node.survey.accounts[plan.proof.user].public_key}
    return [name for name in plan.joining if name in named or name not in ready]


def _waiting(seen: Observations, plan: Plan, findings: list[Finding]) -> Iterator[Finding]:
    if waiting := held_back(seen, plan, findings):
        evidence = "They stay out of the hostfile, so that jobs on the other nodes go on working."
        fix = "Run site, with its proof, once they are sound."
        if not set(waiting) & {*plan.nodes, *seen.failures}:
            evidence = "The hostfile of this run's nodes lacks them, and only a run that proves them adds them."
            fix = "Run site without --limit."
        yield Finding("stale", "info", waiting, evidence, fix)


def diagnose(seen: Observations, proof_expected: bool = True) -> list[Finding]:
    blocking, plan = before_launch(seen), seen.plan
    if plan is None:
        return merged(blocking)
    findings = list(blocking)
    setup, fabric = _found(Layer.SETUP, seen), _found(Layer.FABRIC, seen)
    # Nothing was started on a GPU that had an error, so the hardware's faults explain none of the others.
    hardware, load = _found(Layer.HARDWARE, seen), _found(Layer.LOAD, seen)
    # The small launches need no RDMA, so its faults explain none of theirs.
    launcher = _found(Layer.LAUNCHER, seen, [*findings, *_news(findings, errors(setup))])
    # Where the fabric and the setup show the same fault, the fabric's finding also names the device.
    findings += errors(fabric) + errors(load)
    findings += _news(findings, errors(setup))
    findings += _news([*blocking, *errors(setup)], errors(hardware))
    # The nodes that Slurm cannot use were left out of the launches, so its faults explain nothing there.
    findings += _found(Layer.SCHEDULER, seen, blocking)
    findings += _news(findings, launcher)
    findings += _news(findings, _lesser([*setup, *network_findings(seen)]))
    # The probes replace the plan's warning of a firewall. Nodes that the doctor has set aside are not stale.
    moot = {"firewall": bool(seen.of(PROBE)), "stale": bool(seen.set_aside)}
    findings += _news(findings, (one for one in plan.findings if not moot.get(one.id)))
    # The doctor has left the accused nodes out of its launches, so their faults explain nothing there.
    causes = [one for one in errors(setup) if one.id in SUSPICIONS or not seen.doctor]
    work = _found(Layer.WORK, seen, [*causes, *_fabric_faults(fabric), *(one for one in errors(load) if not one.hosts)])
    findings += _news(errors(findings), errors(work))
    findings += _news(findings, _lesser(work))
    # Each is about another device than any like it, and hides none of the others.
    findings += _lesser([*hardware, *load, *fabric])
    # No launch needs the shared folder, so its faults explain none of theirs.
    findings += _found(Layer.STORAGE, seen, blocking)
    findings += seen.remarks
    findings += _found(Layer.SPEED, seen)
    if proof_expected:
        findings += list(_unproven(seen, plan, findings))
        findings += list(_waiting(seen, plan, findings))
        findings += list(skip_findings(seen, findings))
    # Last, since a user's job neither explains a fault of the cluster nor is hidden by one.
    findings += _found(Layer.JOBS, seen)
    return merged(findings)


def calls_for_inspection(seen: Observations) -> bool:
    """Whether a proof went so that the doctor's checks should follow."""
    return any(one.severity == "error" or one.id == "bandwidth-fall" for one in diagnose(seen))
