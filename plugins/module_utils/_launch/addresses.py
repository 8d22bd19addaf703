"""The nodes' addresses, at which the ranks of torch.distributed meet."""

from __future__ import annotations

import socket

from .._base import job_user
from .._schedulers.base import Host
from .model import Launch


def _looked_up(launch: Launch, host: Host) -> str | None:
    """The address that mpirun's login goes to. The target may be an alias that only the user's ssh knows."""
    name = job_user.ssh_settings(job_user.lookup(launch.user), host.target).get("hostname", host.target)
    try:
        address = socket.gethostbyname(name)
    except OSError:
        return None
    return None if address.startswith("127.") else address


def by_hostname(launch: Launch) -> dict[str, str]:
    """Those that are given or can be looked up. A rank whose host has none goes by its route to the others."""
    found = {}
    for host in launch.hosts:
        if address := launch.addresses.get(host.name) or _looked_up(launch, host):
            found[host.hostname.split(".")[0].lower()] = address
    return found
