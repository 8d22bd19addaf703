"""SSH between the nodes: whose sshd takes the logins, and the lists of keys."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Iterator, Mapping, Sequence

from ....module_utils._survey.facts import Account, Listener
from ....module_utils._survey.sshd import is_ours
from ..._diagnosis.findings import Finding, error
from ..._plan.model import Node, Request, SshPlan
from ..._plan.roster import Roster

SshdSettings = Mapping[str, list[str]]


def port_taken(host: str, listener: Listener) -> Finding:
    evidence = f"Port {listener.port} is held by {listener.holder}."
    return error("port-in-use", [host], evidence, "Stop it, or set ringup_ssh_port.")


def key_file(settings: SshdSettings, account: Account) -> str | None:
    """The first authorized_keys file in the user's home that the site's sshd reads."""
    tokens = {"%h": account.home, "%u": account.name, "%U": str(account.uid), "%%": "%"}
    for pattern in settings.get("authorizedkeysfile", []):
        path = os.path.join(account.home, re.sub("%.", lambda token: tokens.get(token[0], ""), pattern))
        if pattern != "none" and path.startswith(account.home.rstrip("/") + "/"):
            return path
    return None


def forbidding_setting(settings: SshdSettings, account: Account) -> str | None:
    """The setting of the site's sshd that would turn this user's key away."""

    def listed(key: str, names: Sequence[str], from_anywhere: bool = False) -> bool:
        patterns = [one.partition("@") for one in settings.get(key, [])]
        users = [user for user, at, place in patterns if not (from_anywhere and at and place != "*")]
        return any(fnmatch.fnmatchcase(name, user) for user in users for name in names)

    forbids = {
        "PubkeyAuthentication": settings.get("pubkeyauthentication") == ["no"],
        "PermitRootLogin": account.uid == 0 and settings.get("permitrootlogin") in (["no"], ["forced-commands-only"]),
        "AuthenticationMethods": not {"any", "publickey"} & set(settings.get("authenticationmethods", ["any"])),
        "DenyUsers": listed("denyusers", [account.name], from_anywhere=True),
        "AllowUsers": "allowusers" in settings and not listed("allowusers", [account.name]),
        "DenyGroups": listed("denygroups", account.groups),
        "AllowGroups": "allowgroups" in settings and not listed("allowgroups", account.groups),
        "ForceCommand": settings.get("forcecommand", ["none"]) != ["none"],
        "AuthorizedKeysFile": key_file(settings, account) is None,
    }
    return next((name for name, forbidden in forbids.items() if forbidden), None)


def check(node: Node, address: str, users: Sequence[str]) -> Iterator[Finding]:
    ssh, port = node.survey.ssh, node.settings.ssh_port
    own_sshd = "or set ringup_ssh_port to a free port, where jobs get an sshd of their own."
    in_the_way = [one for one in ssh.listeners if one.address in (address, f"::ffff:{address}", "0.0.0.0", "::")]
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


def plan(nodes: Sequence[Node], users: Sequence[str]) -> dict[str, SshPlan]:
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
