"""The cluster, as a node knows it from its own roster and hostfile."""

from __future__ import annotations

import os
import pwd
import re
import socket
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...module_utils._base import files, paths
from ...module_utils._base.errors import NodeError


class Node(NamedTuple):
    hostname: str
    # Every name that reaches it, and its name in the inventory.
    names: tuple[str, ...]
    address: str
    interface: str
    # Zero for a member that has not entered the hostfile yet.
    slots: int
    gpus: int = 0


def own_hostname() -> str:
    return socket.gethostname().partition(".")[0]


def own_account() -> pwd.struct_passwd:
    return pwd.getpwuid(os.getuid())


def state_folder() -> str:
    """XDG_STATE_HOME is not read, since a login from another node would not have it."""
    return f"{own_account().pw_dir}/.local/state/ringup"


def slots_in(hostfile: str, hostnames: Collection[str]) -> dict[str, int]:
    """An administrator may have commented a node out. A line that is not understood must not drop one in silence."""
    slots = {}
    for line in filter(None, (line.partition("#")[0].strip() for line in hostfile.splitlines())):
        found = re.fullmatch(r"(\S+)\s+slots=([0-9]+)", line)
        if not found or found[1] not in hostnames:
            raise NodeError(
                f"{own_hostname()}: {paths.HOSTFILE} holds {line!r}, which is no member's line. "
                "ringup.cluster.site restores that file."
            )
        slots[found[1]] = int(found[2])
    return slots


class Cluster(NamedTuple):
    nodes: list[Node]
    users: list[str]
    has_our_slurm: bool = False

    def find(self, name: str) -> Node | None:
        by_hostname = (node for node in self.nodes if node.hostname == name)
        by_any = (
            node for node in self.nodes if name.lower() in map(str.lower, (node.hostname, node.address, *node.names))
        )
        return next(by_hostname, None) or next(by_any, None)

    def here(self) -> Node:
        node = self.find(own_hostname())
        if node is None:
            raise NodeError(f"{own_hostname()}: the roster has no member of this name. Run ringup.cluster.site.")
        return node

    def named(self, names: Sequence[str]) -> list[Node]:
        """Those members, or without names all that are in the hostfile."""
        chosen = []
        for name in names:
            node = self.find(name)
            if node is None:
                raise NodeError(f"{name!r} is no member. `ringup ps` lists the nodes.")
            if not node.slots:
                raise NodeError(f"{node.hostname} is not in {paths.HOSTFILE}. ringup.cluster.site tests and adds it.")
            chosen.append(node)
        return list(dict.fromkeys(chosen)) or [node for node in self.nodes if node.slots]

    def is_job_user(self) -> bool:
        return own_account().pw_name in self.users

    def require_job_user(self) -> None:
        user = own_account().pw_name
        if not self.is_job_user():
            raise NodeError(f"{user} is no job user. Add it to ringup_users, and run ringup.cluster.site.")


def load() -> Cluster:
    roster = files.read_state(paths.ROSTER, paths.ROSTER_FORMAT)
    if not roster:
        raise NodeError(f"{own_hostname()}: {paths.ROSTER} is missing. Run ringup.cluster.site.")
    slots = slots_in(files.peek(paths.HOSTFILE), {one["hostname"] for one in roster["members"]})
    nodes = [
        Node(
            hostname=one["hostname"],
            names=(*one["names"], one["name"]),
            address=one["address"],
            interface=one["interface"],
            slots=slots.get(one["hostname"], 0),
            gpus=len(one["gpus"]),
        )
        for one in roster["members"]
    ]
    return Cluster(nodes, roster["users"], bool(roster.get("stack", {}).get("slurm")))
