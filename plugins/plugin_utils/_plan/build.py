"""From surveys and variables to one plan, or to a refusal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from ...module_utils._base import paths
from .._components.component import Cluster, Draft
from .._components.gpu.plan import choose_stack
from .._components.gpu.present import gpu_ids
from .._components.gpu.stack import Stack
from .._components.openmpi import site_mpi
from .._components.registry import COMPONENTS
from .._components.slurm import record as slurm_record
from .._components.slurm.refusals import refusals as slurm_refusals
from .._components.ssh.plan import public_keys
from .._diagnosis.findings import Finding, refuse_if
from . import hostfile, preflight, roster, users
from .mode import Mode
from .model import Changes, Node, NodePlan, Plan, Proof, Request
from .network import ClusterNetwork, address_of, choose_network
from .proof import in_the_way, plan_proof
from .roster import Member, Roster, layout


def _job_users(request: Request, earlier: Roster | None) -> list[str]:
    if request.mode.applies:
        return users.job_users(request.nodes, request.settings)
    given = request.settings
    # With our Slurm that user only submits the jobs. One who is Ansible's own may have no root to test the rest with.
    is_alone = given.through_queue and given.user == request.nodes[0].survey.login_user
    if "user" in given.given and (is_alone or not slurm_record.is_wanted(request, earlier)):
        return [given.user]
    return earlier.users[:1] if earlier and earlier.manages_ssh else [request.nodes[0].survey.login_user]


def _member(node: Node, network: ClusterNetwork, job_users: Sequence[str]) -> Member:
    interface, platform, ids = network.interfaces[node.name], node.survey.platform, gpu_ids(node)
    host_keys, user_keys = public_keys(node, job_users)
    return Member(
        name=node.name,
        hostname=preflight.short_name(node),
        names=preflight.names_of(node),
        address=address_of(interface),
        interface=interface.name,
        slots=node.settings.slots or len(ids) or 1,
        host_keys=host_keys,
        user_keys=user_keys,
        gpus=ids,
        platform=[platform.distribution, platform.version, platform.architecture],
    )


def _members(request: Request, network: ClusterNetwork, job_users: list[str], earlier: Roster | None) -> list[Member]:
    """A member that was not surveyed keeps its entry. One that left the inventory loses it."""
    entries = {member.name: member for member in earlier.members} if earlier else {}
    for node in request.nodes:
        member, before = _member(node, network, job_users), entries.get(node.name)
        if not request.mode.applies and before and "slots" not in node.settings.given:
            member = replace(member, slots=before.slots)
        entries[node.name] = member
    return [entries[name] for name in request.members if name in entries]


def _stale(request: Request, now: Roster, earlier: Roster | None) -> Iterator[Finding]:
    surveyed, known = {node.name for node in request.nodes}, {member.name for member in now.members}
    fix = "Run site on all nodes, with all of them up."
    if not request.mode.applies:
        if earlier and layout(now.members) != layout(earlier.members):
            evidence = "The inventory or the nodes' addresses have changed since the last run of site."
            yield Finding("stale", "warning", [node.name for node in request.nodes], evidence, fix)
        elif earlier and (behind := [n.name for n in request.nodes if n.survey.roster_digest != earlier.digest]):
            yield Finding("stale", "warning", behind, "They missed a change to the cluster.", fix)
        return
    if unknown := [name for name in request.members if name not in known]:
        evidence = "No node in this run knows them, so they are left out of the hostfile and the keys."
        yield Finding("stale", "warning", unknown, evidence, fix)
    if earlier and now.digest != earlier.digest and (missed := [m.name for m in now.members if m.name not in surveyed]):
        yield Finding("stale", "warning", missed, "They miss this change to the cluster.", fix)


def _network(request: Request, earlier: Roster | None) -> ClusterNetwork:
    # A cluster of one had nobody to share a network with, so its choice does not bind the nodes that join it.
    if earlier and (len(earlier.members) > 1 or len(request.members) == 1):
        addresses = {member.name: member.address for member in earlier.members}
        return choose_network(request.nodes, request.settings.network, earlier.network, addresses)
    return choose_network(request.nodes, request.settings.network, None, {})


def _stack_record(request: Request, stack: Stack | None, adopts_mpi: bool) -> dict[str, Any]:
    """What the roster remembers of the choices."""
    settings = request.settings
    record: dict[str, Any] = {}
    if stack and stack.cuda:
        record.update(cuda=stack.cuda, source=stack.source)
    record.update(mpi_prefix=settings.mpi_prefix, frameworks=settings.frameworks)
    # Only when false, so that the rosters of earlier releases keep their digest.
    if not settings.horovod:
        record["horovod"] = False
    if adopts_mpi:
        record[site_mpi.ADOPTED] = True
    if settings.gridengine:
        record["gridengine"] = [settings.gridengine_root, settings.gridengine_cell]
    if settings.shared_folder:
        record["shared_folder"] = settings.shared_folder
    return record


def _slices(request: Request, now: Roster, earlier: Roster | None, proof: Proof) -> dict[str, NodePlan]:
    port = None
    if request.mode.applies or "ssh_port" in request.settings.given:
        port = request.settings.ssh_port
    elif earlier and proof.managed:
        port = earlier.ssh_port
    acting = {proof.user, proof.launch_user}
    entries, slices = {member.name: member for member in now.members}, {}
    for node in request.nodes:
        me, login_user = entries[node.name], node.survey.login_user
        slices[node.name] = NodePlan(
            name=me.name,
            hostname=me.hostname,
            address=me.address,
            interface=me.interface,
            slots=me.slots,
            gpus=len(me.gpus),
            users=now.users,
            ssh_port=port,
            escalate=login_user != "root" and bool(node.survey.image_path or acting - {login_user}),
            escalate_for_others=login_user != "root" and bool(proof.other_users),
        )
    return slices


def _with_changes(plan: Plan, cluster: Cluster) -> Plan:
    plans: dict[str, Any] = {component.name: component.plan(cluster) for component in COMPONENTS}
    nodes = {
        host: replace(node, changes=Changes(**{name: by_host.get(host) for name, by_host in plans.items()}))
        for host, node in plan.nodes.items()
    }
    shared_files, findings = {paths.ROSTER: cluster.roster.as_json()}, list(plan.findings)
    for component in COMPONENTS:
        shared_files.update(component.shared_files(cluster))
        findings += component.remarks(cluster)
    roster = cluster.roster
    return replace(plan, nodes=nodes, roster=roster, shared_files=shared_files, stack=roster.stack, findings=findings)


def make_plan(request: Request) -> Plan:
    nodes, applying = request.nodes, request.mode.applies
    # Later checks would only repeat these faults in other words.
    problems = list(preflight.one_machine_each(nodes))
    if applying:
        problems += preflight.supported_platforms(nodes)
    refuse_if(problems)
    earlier = roster.newest((node.survey.roster for node in nodes if node.survey.roster), request.members)
    job_users = _job_users(request, earlier)
    refuse_if([*preflight.valid_host_names(nodes), *preflight.job_users(nodes, job_users, same_uids=applying)])
    if applying and slurm_record.is_wanted(request, earlier):
        # Any other user's key would be a way around the scheduler. munge makes root on one node root on all anyway.
        job_users = ["root"]

    found_mpi = site_mpi.choose(request, job_users, earlier)
    request = site_mpi.adopt(request, found_mpi.prefix)
    nodes, network = request.nodes, _network(request, earlier)
    members = _members(request, network, job_users, earlier)
    problems, slurm = list(preflight.distinct_members(members)), None
    if applying and slurm_record.is_wanted(request, earlier):
        slurm = slurm_record.make(request, members, slurm_record.stored(earlier.stack) if earlier else None)
        problems += slurm_refusals(request, slurm, members, earlier) if request.settings.slurm else ()
    if applying:
        for component in COMPONENTS:
            problems += component.refusals(Draft(request, network, job_users))
    refuse_if(problems)

    stack = choose_stack(request, members, earlier) if applying else None
    record = _stack_record(request, stack, bool(found_mpi.prefix))
    if slurm:
        record[slurm_record.KEY] = asdict(slurm)
    now = roster.sealed(Roster(members, network.subnet, request.settings.ssh_port, job_users, record), earlier)
    # Only site ends with a proof, after which new nodes can enter the hostfile.
    joining = hostfile.joining(nodes, now, earlier) if request.mode is Mode.SITE else []
    proof = plan_proof(request, network, now, earlier, joining)
    findings = [*found_mpi.findings, *_stale(request, now, earlier)]
    if not (proof.queue or proof.slurm):
        findings += in_the_way(nodes)
    known = {member.name for member in members}
    plan = Plan(
        mode=request.mode,
        members=request.members,
        nodes=_slices(request, now, earlier, proof),
        proof=proof,
        findings=findings,
        unknown=[name for name in request.members if name not in known],
        found_mpi=found_mpi.prefix,
        joining=joining,
    )
    if stack:
        return _with_changes(plan, Cluster(request, network, job_users, now, stack, joining))
    faults = list(hostfile.faults(nodes, earlier)) if earlier and proof.managed else []
    return replace(plan, stack=earlier.stack if earlier else {}, hostfile_faults=faults)
