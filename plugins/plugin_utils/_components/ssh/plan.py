"""SSH between the nodes: whose sshd takes the logins, and the lists of keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import ClassVar

from ....module_utils._base import paths
from ....module_utils._components import member_lists
from ....module_utils._components.config_files import Entry
from ....module_utils._components.ssh.footprint import FOOTPRINT
from ....module_utils._platform.debian import package_names
from ....module_utils._survey.sshd import is_ours
from ..._checks.ports import port_taken
from ..._diagnosis.findings import Finding, error
from ..._plan.model import Changes, Node, Place, Request
from ..._plan.network import address_of
from ..._plan.roster import Roster
from ..component import Cluster, Component, Draft, SharedFile, Stage, Target
from ..role_files import ROSTER, block_restorer, program, render
from .model import SshPlan
from .site_sshd import forbidding_setting, key_file

KNOWN_HOSTS, CLIENT_HOSTS = f"{paths.ETC}/ssh/known_hosts", f"{paths.ETC}/ssh/ssh_members"
_CLIENT_SETTINGS = f"{paths.ETC}/ssh/ssh_config"


def check(node: Node, address: str, users: Sequence[str]) -> Iterator[Finding]:
    ssh, port = node.survey.ssh, node.settings.ssh_port
    own_sshd = "or set ringup_ssh_port to a free port, where jobs get an sshd of their own."
    in_the_way = [one for one in ssh.listeners if one.address in (address, f"::ffff:{address}", "0.0.0.0", "::")]
    if ssh.other and node.settings.sshd_options:
        evidence = f"Jobs use the site's sshd on port {port}, which ringup_sshd_options does not change."
        yield error("bad-variable", [node.name], evidence, f"Unset it, {own_sshd}")
    elif ssh.objection:
        evidence = f"Its sshd does not take {ssh.objection}."
        yield error("bad-variable", [node.name], evidence, "Correct ringup_sshd_options; `man sshd_config` helps.")
    if ssh.other is None:
        yield from (port_taken(node.name, one) for one in in_the_way[:1] if not is_ours(one))
        if not (node.survey.platform.systemd or node.survey.image_path):
            fix = "Boot it with systemd, or set ringup_ssh_port to the port of an sshd that runs there."
            yield error("unsupported-platform", [node.name], "It has no systemd to run the job sshd.", fix)
    elif not in_the_way:
        evidence = f"The sshd on port {port} does not listen on the cluster address {address}."
        yield error("ssh-port", [node.name], evidence, f"Add a ListenAddress, {own_sshd}")
    elif not ssh.other.host_keys:
        evidence = f"The settings or host keys of the sshd on port {port} cannot be read."
        yield error("ssh-port", [node.name], evidence, f"Make `sshd -T` work, {own_sshd}")
    else:
        for user in users:
            setting = forbidding_setting(ssh.other.settings[user], node.survey.accounts[user])
            if setting:
                evidence = f"The sshd on port {port} forbids {user} to log in with a key, by its {setting}."
                yield error("ssh-key-missing", [node.name], evidence, f"Change that setting, {own_sshd}")


def check_rotation(request: Request) -> Iterator[Finding]:
    surveyed = {node.name for node in request.nodes}
    if request.settings.rotate_keys and (absent := [name for name in request.members if name not in surveyed]):
        evidence = "They take no part in this run, so new keys would cut them off from the others."
        yield error("stale", absent, evidence, "Bring them up and give no --limit, or leave out ringup_rotate_keys.")


def public_keys(node: Node, users: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The node's host keys, and each job user's key, as far as they exist."""
    ssh, accounts = node.survey.ssh, node.survey.accounts
    host_keys = ssh.other.host_keys if ssh.other else [ssh.host_key] if ssh.host_key else []
    return host_keys, {user: accounts[user].public_key for user in users if accounts[user].public_key}


def _plans(nodes: Sequence[Node], users: Sequence[str]) -> dict[str, SshPlan]:
    plans = {}
    writers: dict[tuple[str, str], str] = {}
    for node in nodes:
        ssh, accounts = node.survey.ssh, node.survey.accounts
        files = {u: key_file(ssh.other.settings[u], accounts[u]) or "" for u in users} if ssh.other else {}
        homes = {user: (accounts[user].home_id or node.name, path) for user, path in files.items()}
        host_keys, user_keys = public_keys(node, users)
        plans[node.name] = SshPlan(
            own_sshd=ssh.other is None,
            needs_keys=node.settings.rotate_keys or not host_keys or len(user_keys) < len(users),
            needs_restart=not ssh.current,
            retire_sshd=ssh.other is not None and ssh.installed,
            key_files=files,
            writes_for=[user for user, home in homes.items() if writers.setdefault(home, node.name) == node.name],
            uses_homes=bool(files) or ssh.keys_in_homes,
            sshd_options=node.settings.sshd_options,
        )
    return plans


def known_hosts(roster: Roster) -> str:
    """By address only: the client's settings turn every name into the cluster address."""
    place = "{}" if roster.ssh_port == 22 else f"[{{}}]:{roster.ssh_port}"
    return "".join(f"{place.format(m.address)} {key}\n" for m in roster.members for key in m.host_keys)


def client_hosts(roster: Roster) -> str:
    return "".join(
        f"Match originalhost {','.join(m.names)}\n  HostName {m.address}\n" for m in roster.members if m.names
    )


def client_match(roster: Roster) -> str:
    members = ",".join(name for member in roster.members for name in (*member.names, member.address))
    test = f"exec /opt/ringup/libexec/ssh-is-for-job %u '%r' %p {roster.ssh_port}"
    return (
        "# Written by ringup.cluster. It applies only to job users who log in to a member as themselves.\n"
        f'Match localuser {",".join(roster.users)} originalhost {members} exec "{test}"\n'
        "  Include /etc/ringup/ssh/ssh_config\n"
    )


def _job_variables(target: Target) -> dict[str, str]:
    mpi, proxy = target.changes.mpi, target.changes.proxy
    variables = {"PATH": mpi.job_path, **mpi.job_variables}
    if proxy and proxy.active:
        direct = ",".join([*proxy.bypass, *member_lists.bypass(asdict(target.roster()))])
        variables.update(proxy.variables, no_proxy=direct, NO_PROXY=direct)
    return variables


def _sshd_files(target: Target) -> list[Entry]:
    node, options = target.plan, target.changes.ssh.sshd_options
    settings = render("ssh", "sshd_config.j2", node=node, options=options, variables=_job_variables(target))
    validate = "sh -c 'mkdir -p -m 755 /run/sshd && /usr/sbin/sshd -t -f %s'"
    return [
        *(SharedFile(f"{paths.AUTHORIZED_KEYS}/{user}") for user in node.users),
        Entry(paths.AUTHORIZED_KEYS, only=node.users),
        Entry(paths.SSHD_CONFIG, content=settings, validate=validate),
        program(paths.SSHD_UNIT, "ssh", "ringup-sshd.service", "0644"),
    ]


def names_are_due(target: Target) -> bool:
    return not (target.has_roster and target.survey.settled.names)


def homes_are_due(target: Target) -> bool:
    plan = target.changes.ssh
    settled = target.has_roster and plan.key_files and plan.key_files == target.survey.settled.key_files
    return plan.uses_homes and not settled


class Ssh(Component[SshPlan]):
    name, stage, footprint = "ssh", Stage.APPLY, FOOTPRINT
    modules: ClassVar[Mapping[str, Place]] = {
        "job_keys": "job",
        "host_names": "job",
        "job_sshd": "job",
        "home_keys": "host",
    }

    def refusals(self, draft: Draft) -> Iterator[Finding]:
        yield from check_rotation(draft.request)
        for node in draft.request.nodes:
            yield from check(node, address_of(draft.interface(node)), draft.users)

    def plan(self, cluster: Cluster) -> dict[str, SshPlan]:
        return _plans(cluster.request.nodes, cluster.users)

    def shared_files(self, cluster: Cluster) -> dict[str, str]:
        keys = member_lists.authorized_keys(asdict(cluster.roster))
        return {
            KNOWN_HOSTS: known_hosts(cluster.roster),
            CLIENT_HOSTS: client_hosts(cluster.roster),
            paths.SSH_CLIENT_CONFIG: client_match(cluster.roster),
            **{f"{paths.AUTHORIZED_KEYS}/{user}": text for user, text in keys.items()},
        }

    def packages(self, changes: Changes) -> list[str]:
        return package_names.SSH

    def files(self, target: Target) -> list[Entry]:
        own_sshd = target.changes.ssh.own_sshd
        entries = [
            SharedFile(KNOWN_HOSTS),
            SharedFile(CLIENT_HOSTS),
            Entry(_CLIENT_SETTINGS, content=render("ssh", "ssh_config.j2", node=target.plan, own_sshd=own_sshd)),
            program(f"{paths.OPT}/libexec/ssh-is-for-job", "ssh", "ssh_is_for_job.py"),
            SharedFile(paths.SSH_CLIENT_CONFIG, validate="ssh -G -F %s localhost"),
            ROSTER,
            *block_restorer(),
        ]
        if own_sshd:
            entries += _sshd_files(target)
        return entries

    def has_other_work(self, target: Target) -> bool:
        plan = target.changes.ssh
        sshd_is_due = plan.needs_restart if plan.own_sshd else plan.retire_sshd
        return sshd_is_due or names_are_due(target) or homes_are_due(target)
