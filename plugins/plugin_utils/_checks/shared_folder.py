"""Whether all nodes see one shared folder: each reads and deletes a file that the head has written."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...module_utils._checks.shared_folder.steps import LOOK, PREFIX, READ, TIDY, WRITE, Served, Visit
from ...module_utils._components.shared_folder.exports import client_of
from ...module_utils._components.shared_folder.footprint import MOUNT_UNIT
from .._diagnosis.findings import Finding, by_value, error, hosts_of, listing, warning
from .._plan.model import Plan
from .check import Check, Context, Part, Phase
from .observations import Observations, StepRequest

_SECONDS = 20
# Beyond the deadline inside a step.
_STEP_SECONDS = _SECONDS + 25
_ID = "shared-folder"


class Fault(NamedTuple):
    what: str
    fix: str
    # Neither the head nor the network can be its cause.
    is_local: bool = False


def _head(seen: Observations, plan: Plan) -> str:
    """A run that changes nothing tests the folder as it was set up, whoever is first in the inventory now."""
    records = {name: node.survey.shared_folder.record for name, node in seen.nodes.items()}
    shares = {name: one.share for name, one in records.items() if one}
    if plan.mode.applies or not shares:
        return seen.members[0]
    return next((name for name, one in shares.items() if one.serves), next(iter(shares.values())).head)


def _first_visit(context: Context) -> Visit:
    # Not the run's id: a user's play may prove twice, and a worker remembers that it has deleted that name.
    folder, name = context.plan.stack["shared_folder"], f"{PREFIX}{secrets.token_hex(8)}"
    return Visit(folder, f"{folder}/{name}", context.plan.proof.user, context.run_id, context.stretched(_SECONDS))


def _file_names(plan: Plan) -> dict[str, str]:
    return {host: str(number) for number, host in enumerate(plan.nodes)}


def _write_requests(context: Context) -> Iterator[StepRequest[Visit]]:
    if context.plan.stack.get("shared_folder") and (head := _head(context.seen, context.plan)) in context.hosts:
        names = list(_file_names(context.plan).values())
        yield StepRequest(head, replace(_first_visit(context), names=names), _STEP_SECONDS)


def _look_requests(context: Context) -> list[StepRequest[Visit]]:
    if not context.plan.stack.get("shared_folder"):
        return []
    head, visit = _head(context.seen, context.plan), _first_visit(context)
    return [StepRequest(host, visit, _STEP_SECONDS) for host in context.hosts if host != head]


def _read_requests(context: Context) -> Iterator[StepRequest[Visit]]:
    seen, names = context.seen, _file_names(context.plan)
    for head, served in seen.of(WRITE).items():
        if served.written.error:
            continue
        looks = {host: one for host, one in seen.of(LOOK).items() if host not in seen.failures}
        ready = [host for host, one in looks.items() if one.is_mounted and not one.is_read_only]
        can_serve = served.listens and not served.in_grace and not served.squashes_user
        readers = {host for host in ready if can_serve and looks[host].user == served.user}
        visit = seen.asked(WRITE)[head].options
        unread = [name for host, name in names.items() if host != head and host not in readers]
        yield StepRequest(head, replace(visit, names=[names[head], *unread]), _STEP_SECONDS)
        for host in readers:
            yield StepRequest(host, replace(visit, names=[names[host]]), _STEP_SECONDS)


def _tidy_requests(context: Context) -> Iterator[StepRequest[Visit]]:
    """Only a fault leaves a file behind, and this phase follows each fault."""
    seen = context.seen
    done = {host for host, attempt in seen.of(READ).items() if not attempt.error}
    for head, request in seen.asked(WRITE).items():
        if head not in done or done != seen.asked(READ).keys():
            yield StepRequest(head, replace(request.options, names=[]), _STEP_SECONDS)


def _faults(seen: Observations, folder: str) -> dict[str, Fault]:
    """The workers'."""
    faults, unit = {}, MOUNT_UNIT.name
    for host, look in seen.of(LOOK).items():
        read = seen.of(READ).get(host)
        if not look.is_mounted:
            faults[host] = Fault("is not mounted", f"`journalctl -u {unit}` there tells why. site mounts it.")
        elif look.is_read_only:
            faults[host] = Fault("is mounted read-only", f"Run `mount -o remount,rw {folder}` there.", is_local=True)
        elif read and read.timed_out:
            faults[host] = Fault("does not answer", "See that TCP port 2049 of the head can be reached from there.")
        elif read and read.error:
            what = f"does not let {look.user} read and delete the head's file ({read.error})"
            faults[host] = Fault(what, f"Compare the user's uid, or mount it anew there: systemctl restart {unit}.")
    return faults


def _of_head(head: str, served: Served, seen: Observations, folder: str) -> Iterator[Finding]:
    problem = served.written.error or (seen.of(READ)[head].error if head in seen.of(READ) else "")
    if not served.listens:
        evidence = f"Its NFS server is stopped, so jobs on the workers wait for {folder}."
        yield error(_ID, [head], evidence, "Run site, or: systemctl start nfs-server.")
    elif served.clients == []:
        yield error(_ID, [head], f"It does not export {folder}.", "Run site.")
    elif problem and problem != "Permission denied":
        yield error(_ID, [head], f"{served.user} cannot write to {folder}: {problem}.", "Look at its disk there.")


def _of_workers(faults: dict[str, Fault], seen: Observations, folder: str, others_do_better: bool) -> Iterator[Finding]:
    """A worker is named only if its fault is not that of all."""
    differ = len({faults.get(host) for host in seen.of(LOOK)}) > 1
    for hosts in by_value(faults.items()).values():
        fault = faults[hosts[0]]
        if others_do_better or (fault.is_local and differ):
            yield error(_ID, hosts, f"{folder} {fault.what}.", fault.fix)
        else:
            evidence = f"On {listing(hosts)}, {folder} {fault.what}. The cause may lie with the head or the network."
            yield error(_ID, [], evidence, fault.fix)


def _unproven(head: str, served: Served, folder: str, untested: list[str]) -> Finding:
    hosts: list[str] = []
    if served.written.error:
        reason, fix = f"{served.user} may not write to it", f"Change its owner or mode on {head}."
    elif served.in_grace:
        reason, fix = f"the NFS server on {head} has just started", "Test again in two minutes."
    elif served.squashes_user:
        reason, fix = "it is closed to the workers' root", "Set ringup_user to a job user."
    else:
        hosts, reason = untested, f"they did not read it as {served.user}"
        fix = "Give Ansible's user sudo, or log in as the job user."
    return warning("not-proven", hosts, f"The shared folder {folder} is not tested, since {reason}.", fix)


def _findings(seen: Observations, plan: Plan, causes: Sequence[Finding]) -> Iterator[Finding]:
    folder = plan.stack.get("shared_folder")
    if not folder or not (seen.asked(WRITE) or seen.asked(LOOK)):
        return
    head, faults = _head(seen, plan), _faults(seen, folder)
    served = seen.of(WRITE).get(head)
    if served is None:
        evidence = f"The shared folder {folder} is not tested, since the head, {head}, has written nothing to it."
        yield warning("not-proven", [], evidence, "Test with the head up, and in --limit.")
        if head not in seen.failures:
            yield from _of_workers(faults, seen, folder, others_do_better=False)
        return
    if of_head := list(_of_head(head, served, seen, folder)):
        yield from of_head
        return
    # A host that has no record of the folder was never set up, which is not the head's fault.
    set_up = [host for host in faults if plan.mode.applies or seen.nodes[host].survey.shared_folder.record]
    clients = set(served.clients or ())
    if shut_out := [host for host in set_up if clients and client_of(plan.nodes[host].address) not in clients]:
        yield error(_ID, [head], f"It does not export {folder} to {listing(shut_out)}.", "Run site.")
        faults = {host: fault for host, fault in faults.items() if host not in shut_out}
    passed = {host for host, attempt in seen.of(READ).items() if not attempt.error} - {head}
    is_head_in_doubt = head in hosts_of(causes) or head in seen.failures
    yield from _of_workers(faults, seen, folder, others_do_better=bool(passed) and not is_head_in_doubt)
    told = {*passed, *faults, *shut_out, *seen.failures, *seen.failed(READ)}
    untested = [host for host in seen.of(LOOK) if host not in told]
    if untested or served.written.error:
        yield _unproven(head, served, folder, untested)


CHECK = Check(
    [
        Part(WRITE, Phase.PREPARE, _write_requests),
        Part(LOOK, Phase.PREPARE, _look_requests),
        Part(READ, Phase.EXERCISE, _read_requests),
        Part(TIDY, Phase.CLEAN_UP, _tidy_requests, may_fail=True),
    ],
    _findings,
)
