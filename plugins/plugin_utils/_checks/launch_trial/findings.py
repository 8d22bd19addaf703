"""What the small launches from each node, as each job user, show."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from ....module_utils._checks.launch_trial.trial import Trial
from ..._diagnosis.blame import common_hosts
from ..._diagnosis.findings import Finding, error, hosts_of, listing, warning
from ..._diagnosis.masking import masked
from ..._diagnosis.messages import telling_line
from ..._plan.model import Plan
from ..job_view.mca import ODD_SETTING
from ..mesh.failed_logins import login_faults
from ..observations import Observations
from .results import trials_of, tried_users

_SEE_MORE = "Run `mpirun hostname` there as that user to see more."


def _failed(hosts: list[str], what: str, text: str) -> Finding:
    how, *said = text.splitlines()
    kind, fix, line = telling_line(text) or ("smoke-failed", _SEE_MORE, " ".join(said[:4]))
    return error(kind, hosts, f"{what}: {how}." + (f" It said: {masked(line)[:400]}" if line else ""), fix)


def _other_mpirun(host: str, user: str, trial: Trial) -> Finding:
    where = trial.start_up_line or "a start-up file of the shell"
    evidence = f"At a prompt, the `mpirun` of {user} is {trial.other_mpirun}, not the cluster's, because of {where}."
    fix = "Take that program off the PATH, or put the cluster's folder before it at the end of that file."
    return (error if trial.error or trial.lacks_hostfile else warning)("mpi-flavour-mix", [host], evidence, fix)


def _own_fault(host: str, user: str, trial: Trial, plan: Plan) -> Finding | None:
    """One that needs no other node to explain it."""
    if trial.no_account:
        return error("job-user", [host], f"The job user {user} does not exist there.", "Create it, with the same uid.")
    if trial.other_mpirun:
        return _other_mpirun(host, user, trial)
    if trial.unresolved:
        evidence = f"A job that starts there cannot find its peers: {listing(trial.unresolved, 3)} does not resolve."
        fix = "Run site, which restores the members' names in /etc/hosts."
        if plan.mode.applies:
            fix = "See that the `hosts` line of /etc/nsswitch.conf has `files`, and that all users may read /etc/hosts."
        return error("name-resolution", [host], evidence, fix)
    if trial.error and trial.works_in_script:
        where = trial.start_up_line or "the part of ~/.bashrc that only an interactive shell reads"
        found = _failed([host], f"The `mpirun` of {user} works in a script, but not at a prompt", trial.error)
        return error(found.id, [host], found.evidence, f"Look at {where}.")
    if trial.error_alone:
        return _failed([host], f"{user} cannot launch there, even on that node alone", trial.error_alone)
    if trial.misplaced and not trial.errors_with:
        fix = "Look for another hostfile in that user's variables and in ~/.openmpi/mca-params.conf."
        return error("slots", [host], f"A plain mpirun of {user} there misses nodes: {trial.error}.", fix)
    return None


def _of_user(
    user: str, trials: Mapping[str, Trial], seen: Observations, plan: Plan, known: Collection[str]
) -> list[Finding]:
    """`known` are the hosts whose launches are expected to fail."""
    own = (_own_fault(host, user, trial, plan) for host, trial in trials.items() if host not in known)
    findings = [one for one in own if one]

    def accused() -> set[str]:
        return {*known, *(host for one in findings if one.severity == "error" for host in one.hosts)}

    skipped = {*seen.failures, *(host for host, trial in trials.items() if trial.no_account)}
    logins = {
        (host, one.peer): one for host, trial in trials.items() for one in trial.logins if one.peer not in skipped
    }
    findings += login_faults(user, logins, seen, plan)
    explained = accused()
    pairs = {
        (host, peer): text
        for host, trial in trials.items()
        for peer, text in trial.errors_with.items()
        if not explained & {host, peer}
    }
    if pairs:
        (source, target), text = next(iter(pairs.items()))
        found = _failed(common_hosts(pairs), f"{user} cannot launch from {source} on {target}", text)
        if found.id == "remote-path":
            # Only the node that is called looks for the daemon.
            found = replace(found, hosts=sorted({peer for _, peer in pairs}))
        findings.append(found)
    elif not explained and (failed := [host for host, trial in trials.items() if trial.error]):
        findings.append(_failed([], f"{user} cannot launch from {listing(failed)} on all", trials[failed[0]].error))
    return findings


def _settings_faults(user: str, trials: Mapping[str, Trial], known: Collection[str]) -> Iterator[Finding]:
    """A launch includes the neighbours. So a host is named only if the launch works without that host's settings."""
    faults = {host: trial.settings_fault for host, trial in trials.items() if trial.settings_fault}
    proven = {host: fault for host, fault in faults.items() if fault.works_without}
    fix = "Take out the one that keeps the ranks apart, or set it alike on all nodes."
    for host, fault in proven.items():
        if host not in known:
            places = listing(fault.places, 4)
            evidence = f"The ranks of {user} connect only without that user's Open MPI settings there: {places}."
            yield error(ODD_SETTING, [host], evidence, fix)
    if faults and not proven and not known:
        first = next(iter(faults.values()))
        what = f"The ranks of {user} do not connect when launched from {listing(list(faults))}"
        evidence = _failed([], what, first.error).evidence
        yield error(ODD_SETTING, [], evidence, f"Look at that user's Open MPI settings: {listing(first.places, 4)}.")


def _by_user(seen: Observations, user: str) -> dict[str, Trial]:
    return {host: trials[user] for host, trials in trials_of(seen).items() if user in trials}


def _untested(seen: Observations, plan: Plan) -> Iterator[Finding]:
    for host, trials in trials_of(seen).items():
        if missed := [user for user in tried_users(seen) if user not in trials]:
            evidence = f"No launch was tried as {listing(missed)}."
            yield warning("not-proven", [host], evidence, "Give Ansible's user sudo, so that it can act as them.")
        for user, trial in trials.items():
            if not trial.at_prompt:
                evidence = f"The interactive shell of {user} does not run our commands, so its PATH is not seen."
                yield Finding("not-proven", "info", [host], evidence, "Check `type mpirun` at that user's prompt.")
            if trial.other_nccl and plan.nodes[host].gpus:
                evidence = (
                    f"The LD_LIBRARY_PATH of {user} leads to the NCCL in {trial.other_nccl}, which jobs then use."
                )
                fix = "Take that folder off it, unless that is meant."
                yield Finding("nccl-version-mismatch", "info", [host], evidence, fix)
    total = 1 + len(plan.proof.other_users)
    if 0 < len(tried_users(seen)) < total:
        tried = ", ".join(tried_users(seen))
        evidence = f"{len(tried_users(seen))} of the {total} job users were tried: {tried}."
        yield Finding(
            "sampled", "info", [], evidence, "Each run draws others. -e ringup_user=NAME tests a certain one."
        )


def stopping_faults(seen: Observations, plan: Plan) -> list[Finding]:
    """Those that would make the all-reduce fail, which runs in a script and as the first job user."""
    trials = {host: one for host, one in _by_user(seen, plan.proof.user).items() if not one.works_in_script}
    known = {*seen.failures, *(host for one in plan.hostfile_faults for host in one.hosts)}
    found = _of_user(plan.proof.user, trials, seen, plan, known)
    return [*plan.hostfile_faults, *(one for one in found if one.severity == "error")]


def own_settings_break_launch(seen: Observations, plan: Plan) -> bool:
    """Whether those of the first job user are known to."""
    faults = (trial.settings_fault for trial in _by_user(seen, plan.proof.user).values())
    return any(fault and fault.works_without for fault in faults)


def launcher_findings(seen: Observations, plan: Plan, causes: Sequence[Finding]) -> list[Finding]:
    """On the hosts of `causes`, the first job user's launch has a known reason to fail."""
    findings, explained = list(plan.hostfile_faults), hosts_of(causes)
    known = {*seen.failures, *(host for one in findings for host in one.hosts)}
    first = _of_user(plan.proof.user, _by_user(seen, plan.proof.user), seen, plan, {*known, *explained})
    findings += first
    findings += _settings_faults(plan.proof.user, _by_user(seen, plan.proof.user), {*known, *explained})
    # What stops the first user's scripts on a node most likely stops everyone's, and is one fault.
    known |= {host for one in stopping_faults(seen, plan) for host in one.hosts}
    for user in tried_users(seen)[1:]:
        findings += _of_user(user, _by_user(seen, user), seen, plan, known)
        findings += _settings_faults(user, _by_user(seen, user), known)
    return [*findings, *_untested(seen, plan)]
