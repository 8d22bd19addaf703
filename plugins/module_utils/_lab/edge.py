"""The lab's edge: a host firewall table that lets out package downloads and nothing else.

Not even DNS leaves. The package servers are resolved on the host, and their names are pinned in each node.
"""

from __future__ import annotations

import socket
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address
from urllib.parse import urlsplit

from .._base.commands import must, run

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, order=True)
class Server:
    name: str
    address: str
    port: int


def resolve(urls: Iterable[str]) -> list[Server]:
    """The servers behind `urls`. Behind a proxy a mirror's name may not resolve, and then it is not needed."""
    parts = [urlsplit(url) for url in urls]
    places = {(u.hostname, u.port or _DEFAULT_PORTS[u.scheme]) for u in parts if u.scheme in _DEFAULT_PORTS}
    servers = set()
    for name, port in places:
        try:
            addresses = socket.gethostbyname_ex(name or "")[2]
        except OSError:
            continue
        servers |= {Server(name or "", address, port) for address in addresses if _may_be_server(address)}
    return sorted(servers)


def _may_be_server(address: str) -> bool:
    parsed = IPv4Address(address)
    return not (parsed.is_link_local or parsed.is_loopback or parsed.is_unspecified)


def _table(lab_name: str) -> str:
    return f"inet ringup-lab-{lab_name}"


def rules(lab_name: str, subnet: str, bridges: Sequence[str]) -> str:
    inside = "{ " + ", ".join(f'"{bridge}"' for bridge in bridges) + " }"
    within = "\n".join(f'    iifname "{bridge}" oifname "{bridge}" accept' for bridge in bridges)
    return f"""table {_table(lab_name)}
delete table {_table(lab_name)}
table {_table(lab_name)} {{
  set downloads {{ type ipv4_addr . inet_service; }}
  chain leaving {{
    ct direction reply accept
    ip daddr . tcp dport @downloads accept
    counter reject with icmpx admin-prohibited
  }}
  chain forward {{
    type filter hook forward priority -10;
{within}
    iifname {inside} jump leaving
  }}
  chain input {{
    type filter hook input priority -10;
    iifname {inside} jump leaving
  }}
  chain postrouting {{
    type filter hook postrouting priority -10;
    ip daddr {subnet} oifname != {inside} oifname != "lo" counter drop
  }}
}}
"""


def is_closed(lab_name: str) -> bool:
    return run(["nft", "list", "table", *_table(lab_name).split()]).ok


def close(lab_name: str, subnet: str, bridges: Sequence[str]) -> None:
    must(["nft", "-f", "-"], stdin=rules(lab_name, subnet, bridges))


def admit(lab_name: str, servers: Iterable[Server]) -> None:
    elements = ", ".join(sorted({f"{server.address} . {server.port}" for server in servers}))
    if elements:
        must(["nft", "-f", "-"], stdin=f"add element {_table(lab_name)} downloads {{ {elements} }}\n")


def remove(lab_name: str) -> bool:
    return run(["nft", "delete", "table", *_table(lab_name).split()]).ok
