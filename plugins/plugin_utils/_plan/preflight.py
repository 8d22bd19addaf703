"""Reasons why a set of machines cannot be one cluster."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from ipaddress import ip_address

from .._diagnosis.findings import Finding, by_value, error, odd_ones, spread
from .model import Node
from .platforms import ARCHITECTURES, RELEASES, release_of
from .roster import Member

_HOST_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*")


def is_host_name(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return bool(_HOST_NAME.fullmatch(name)) and name.lower().split(".")[0] != "localhost"
    return False


def short_name(node: Node) -> str:
    """Open MPI cuts a host name at its first dot."""
    return node.survey.hostname.split(".")[0]


def names_of(node: Node) -> list[str]:
    names = filter(is_host_name, (node.survey.fqdn, node.survey.hostname, short_name(node), node.name))
    unique: dict[str, str] = {}
    for name in names:
        unique.setdefault(name.lower(), name)
    return list(unique.values())


def one_machine_each(nodes: Sequence[Node]) -> Iterator[Finding]:
    for names in by_value((node.name, node.survey.identity) for node in nodes).values():
        if len(names) > 1:
            yield error("duplicate-node", names, "These are one machine.", "List it once in the inventory.")


def valid_host_names(nodes: Sequence[Node]) -> Iterator[Finding]:
    for node in nodes:
        if not is_host_name(short_name(node)) and (len(nodes) > 1 or short_name(node) != "localhost"):
            evidence = f"Its host name {node.survey.hostname!r} cannot name it to other nodes."
            yield error("hostname-collision", [node.name], evidence, "Rename it: hostnamectl set-hostname NAME.")


def distinct_members(members: Sequence[Member]) -> Iterator[Finding]:
    clashes = set()
    for name, hosts in by_value((m.name, name.lower()) for m in members for name in m.names).items():
        if len(hosts) > 1 and tuple(hosts) not in clashes:
            clashes.add(tuple(hosts))
            fix = "Give each a name of its own, up to the first dot: hostnamectl set-hostname NAME."
            yield error("hostname-collision", hosts, f"They all go by the name {name}.", fix)
    for address, hosts in by_value((member.name, member.address) for member in members).items():
        if len(hosts) > 1:
            fix = "Run on all of them, or take the one that is gone out of the inventory."
            yield error("duplicate-node", hosts, f"They all have, or last had, the address {address}.", fix)


def supported_platforms(nodes: Sequence[Node]) -> Iterator[Finding]:
    supported = ", ".join(" ".join(key) for key in RELEASES)
    for node in nodes:
        platform = node.survey.platform
        if not release_of(platform) or platform.architecture not in ARCHITECTURES:
            evidence = f"{platform.distribution} {platform.version} on {platform.architecture} is not supported."
            fix = f"Install one of {supported}, on x86_64 or arm64. run_smoke works on any Linux."
            yield error("unsupported-platform", [node.name], evidence, fix)


def job_users(nodes: Sequence[Node], users: Sequence[str], same_uids: bool) -> Iterator[Finding]:
    for user in users:
        missing = [node.name for node in nodes if user not in node.survey.accounts]
        if missing:
            fix = "Create it with the same uid on every node, or take it out of ringup_user and ringup_users."
            yield error("job-user", missing, f"The job user {user} does not exist.", fix)
        uids = by_value((n.name, n.survey.accounts[user].uid) for n in nodes if user in n.survey.accounts)
        if same_uids and len(uids) > 1:
            fix = f"Give it one uid everywhere: usermod --uid {next(iter(uids))} {user}."
            yield error("job-user", odd_ones(uids), f"The uid of {user} differs: {spread(uids)}.", fix)
