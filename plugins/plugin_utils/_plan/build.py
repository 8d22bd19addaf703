"""From surveys and variables to one plan, or to a refusal."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from ...module_utils._base import paths
from ...module_utils._components import member_lists
from .._components import host_settings
from .._components.container import plan as container
from .._components.frameworks import plan as frameworks
from .._components.gpu import plan as gpus
from .._components.gpu.stack import Stack
from .._components.gridengine import plan as gridengine
from .._components.openmpi import plan as mpi
from .._components.openmpi import site_mpi
from .._components.proxy import plan as proxy
from .._components.ssh import plan as ssh
from .._diagnosis.findings import Finding, refuse_if
from . import hostfile, packages, preflight, roster, users
from .model import Changes, Node, NodePlan, Plan, Proof, Queue, Request
from .network import ClusterNetwork, address_of, choose_network, common_selector
from .roster import Member, Roster

_BUFFERS_PER_RANK = 4


def _job_users(request: Request, earlier: Roster | None) -> list[str]:
    if request.mode == "apply":
        return users.job_users(request.nodes, request.settings)
    if "user" in request.settings.given:
        return [request.settings.user]
    return earlier.users[:1] if earlier and earlier.manages_ssh else [request.nodes[0].survey.login_user]


def _member(node: Node, network: ClusterNetwork, job_users: Sequence[str]) -> Member:
    interface, platform, ids = network.interfaces[node.name], node.survey.platform, gpus.gpu_ids(node)
    host_keys, user_keys = ssh.public_keys(node, job_users)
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
        if request.mode == "prove" and before and "slots" not in node.settings.given:
            member = replace(member, slots=before.slots)
        entries[node.name] = member
    return [entries[name] for name in request.members if name in entries]


def _layout(members: Sequence[Member]) -> list[tuple[str, str, str, int]]:
    return [(member.name, member.hostname, member.address, member.slots) for member in members]


def _stale(request: Request, now: Roster, earlier: Roster | None) -> Iterator[Finding]:
    surveyed, known = {node.name for node in request.nodes}, {member.name for member in now.members}
    fix = "Run site on all nodes, with all of them up."
    if request.mode == "prove":
        if earlier and _layout(now.members) != _layout(earlier.members):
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


def _proven_frameworks(request: Request, earlier: Roster | None) -> list[str]:
    """Those that were asked for. A run that only proves takes them from the roster, unless it is told."""
    if request.mode == "apply" or "frameworks" in request.settings.given:
        return request.settings.frameworks
    return list(earlier.stack.get("frameworks", [])) if earlier else []


def _queue(request: Request, installed: Roster | None) -> Queue | None:
    if not (installed and "gridengine" in installed.stack and request.settings.through_queue):
        return None
    root, cell = installed.stack["gridengine"]
    user = gridengine.submitter(request.nodes, installed.users)
    return Queue(root, cell, user, gridengine.slots(installed.members)) if user else None


def _proof(
    request: Request, network: ClusterNetwork, now: Roster, earlier: Roster | None, joining: Sequence[str]
) -> Proof:
    applying, settings, nodes = request.mode == "apply", request.settings, request.nodes
    managed = applying or bool(earlier and earlier.manages_ssh)
    installed = now if applying else earlier
    slots = {member.name: member.slots for member in now.members}
    room = min(node.survey.memory_available // (_BUFFERS_PER_RANK * slots[node.name]) for node in nodes)
    pythons = {node.survey.python for node in nodes}
    prefix = settings.mpi_prefix or (earlier.stack.get("mpi_prefix") if earlier and not applying else None)
    as_installed = installed and _layout(now.members) == _layout(installed.members) and now.users[0] in installed.users
    job_users = installed.users if installed and managed else []
    return Proof(
        user=now.users[0],
        managed=managed,
        whole=managed and bool(as_installed) and len(nodes) == len(now.members) and not joining,
        host_room=1 << max(20, room.bit_length() - 1),
        python=pythons.pop() if len(pythons) == 1 and nodes[0].survey.python.startswith("/usr/") else "python3",
        mpirun=f"{prefix}/bin/mpirun" if prefix and not managed else "mpirun",
        network=common_selector(nodes, network, now.members) if settings.network and not managed else None,
        library_folders=[f"{prefix}/lib", f"{prefix}/lib64"] if prefix else [],
        frameworks=_proven_frameworks(request, earlier),
        queue=_queue(request, installed),
        other_users=[name for name in job_users if name != now.users[0]] if now.users[0] in job_users else [],
    )


def _changes(
    request: Request, network: ClusterNetwork, now: Roster, stack: Stack
) -> tuple[dict[str, Changes], list[Finding]]:
    changes, findings, gpu_plans = {}, list(stack.findings), gpus.node_plans(request, stack)
    horovod_plans = frameworks.node_plans(request, stack, now.members)
    gridengine_plans = gridengine.node_plans(request, now.members)
    ssh_plans, common = ssh.plan(request.nodes, now.users), common_selector(request.nodes, network, now.members)
    for node in request.nodes:
        interface = network.interfaces[node.name]
        limits, about_limits = host_settings.limits(node)
        nccl_conf, about_nccl = host_settings.nccl_conf(node, interface.name)
        firewall = host_settings.firewall(node, interface.name, len(now.members) == len(request.members))
        findings += [*about_limits, *about_nccl, *mpi.overridden(node), *proxy.remarks(node)]
        if firewall.kind and not firewall.add and len(now.members) > 1:
            peers = (member.address for member in now.members if member.name != node.name)
            fix = host_settings.firewall_fix(node, address_of(interface), interface.name, peers)
            evidence = f"{firewall.kind} is on, and its rules are left as they are."
            findings.append(Finding("firewall", "warning", [node.name], evidence, fix))
        mpi_plan = mpi.plan(node, interface, common, now.users, limits, gpu_plans.get(node.name))
        changes[node.name] = Changes(
            ssh_plans[node.name],
            limits,
            firewall,
            mpi_plan,
            nccl_conf,
            gpu_plans.get(node.name),
            horovod_plans.get(node.name),
            proxy.plan(node),
            container.plan(node, node.name in gpu_plans),
            gridengine_plans.get(node.name),
        )
    return changes, findings


def _shared(request: Request, now: Roster, joining: Sequence[str]) -> dict[str, object]:
    stored = asdict(now)
    lists = {name: make(stored) for name, make in member_lists.LISTS.items()}
    keys = lists["authorized_keys"]
    return {
        **lists,
        "roster": now.as_json(),
        "stack": now.stack,
        "examples": frameworks.example_files(),
        "hostfile": mpi.hostfile(replace(now, members=[one for one in now.members if one.name not in joining])),
        "known_hosts": ssh.known_hosts(now),
        "authorized_key_files": [{"path": f"{paths.AUTHORIZED_KEYS}/{u}", "shared": f"keys of {u}"} for u in keys],
        **{f"keys of {user}": text for user, text in keys.items()},
        "client_hosts": ssh.client_hosts(now),
        "client_match": ssh.client_match(now),
        "packages": {"ssh": packages.SSH, "mpi": packages.MPI, "verbs": packages.VERBS},
        "gridengine": gridengine.objects(now.members) if request.settings.gridengine else {},
    }


def make_plan(request: Request) -> Plan:
    nodes, settings, applying = request.nodes, request.settings, request.mode == "apply"
    # Later checks would only repeat these faults in other words.
    refuse_if([*preflight.one_machine_each(nodes), *(preflight.supported_platforms(nodes) if applying else ())])
    earlier = roster.newest((node.survey.roster for node in nodes if node.survey.roster), request.members)
    job_users = _job_users(request, earlier)
    refuse_if([*preflight.valid_host_names(nodes), *preflight.job_users(nodes, job_users, same_uids=applying)])
    found_mpi = site_mpi.choose(request, job_users, earlier)
    request = site_mpi.adopt(request, found_mpi.prefix)
    nodes, settings = request.nodes, request.settings
    addresses = {member.name: member.address for member in earlier.members} if earlier else {}
    # A cluster of one had nobody to share a network with, so its choice does not bind the nodes that join it.
    binding = earlier if earlier and (len(earlier.members) > 1 or len(request.members) == 1) else None
    network = choose_network(
        nodes, settings.network, binding.network if binding else None, addresses if binding else {}
    )
    members = _members(request, network, job_users, earlier)
    problems = [preflight.distinct_members(members)]
    if applying:
        problems += [
            ssh.check_rotation(request),
            container.check(request),
            gridengine.check(request),
            mpi.check([node for node in nodes if node.survey.image_path or not settings.container]),
            *(ssh.check(n, address_of(network.interfaces[n.name]), job_users) for n in nodes),
        ]
    refuse_if(list(itertools.chain(*problems)))

    stack = gpus.choose_stack(request, members, earlier) if applying else None
    chosen: dict[str, object] = {"cuda": stack.cuda, "source": stack.source} if stack and stack.cuda else {}
    chosen.update(mpi_prefix=settings.mpi_prefix, frameworks=settings.frameworks)
    if found_mpi.prefix:
        chosen[site_mpi.ADOPTED] = True
    if settings.gridengine:
        chosen["gridengine"] = [settings.gridengine_root, settings.gridengine_cell]
    now = roster.sealed(Roster(members, network.subnet, settings.ssh_port, job_users, chosen), earlier)
    changes, findings = _changes(request, network, now, stack) if stack else ({}, [])
    joining = hostfile.joining(nodes, now, earlier) if request.admits_last else []
    proof = _proof(request, network, now, earlier, joining)
    port = settings.ssh_port if applying or "ssh_port" in settings.given else None
    port = port or (earlier.ssh_port if earlier and proof.managed else None)
    acting = {proof.user, *([proof.queue.user] if proof.queue else [])}
    entries = {member.name: member for member in members}
    slices = {}
    for node in nodes:
        me = entries[node.name]
        slices[node.name] = NodePlan(
            name=me.name,
            hostname=me.hostname,
            address=me.address,
            interface=me.interface,
            slots=me.slots,
            gpus=len(me.gpus),
            users=job_users,
            ssh_port=port,
            escalate=node.survey.login_user != "root"
            and bool(node.survey.image_path or acting - {node.survey.login_user}),
            escalate_for_others=node.survey.login_user != "root" and bool(proof.other_users),
            changes=changes.get(node.name),
        )
    return Plan(
        mode=request.mode,
        members=request.members,
        nodes=slices,
        proof=proof,
        shared=_shared(request, now, joining) if applying else {},
        findings=[
            *found_mpi.findings,
            *findings,
            *_stale(request, now, earlier),
            *([] if proof.queue else gridengine.in_the_way(nodes)),
        ],
        stack=now.stack if applying else earlier.stack if earlier else {},
        unknown=[name for name in request.members if name not in entries],
        found_mpi=found_mpi.prefix,
        joining=joining,
        hostfile_faults=list(hostfile.faults(nodes, earlier)) if earlier and proof.managed and not applying else [],
    )
