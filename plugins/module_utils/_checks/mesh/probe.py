"""Probing the ways between nodes: the SSH port, and the ports that MPI and NCCL pick."""

from __future__ import annotations

import fcntl
import math
import socket
import termios
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..._base import listening, ports
from ..._base.parallel import within
from . import listener

_WIDTH = 128
BLACK_HOLE = "small packets arrive, and full-size ones do not"
SILENT = "it takes the connection, and then does not answer"
HANGS = "the login hangs"


@dataclass(frozen=True)
class Peer:
    name: str
    address: str
    ports: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Blocked:
    peer: str
    kind: str
    port: int
    reason: str


@dataclass(frozen=True)
class Login:
    """`name` is the one of the peer's names that worked, and is empty if none did."""

    peer: str
    name: str
    error: str = ""
    # The peer accepted the key, and then ran no command.
    refused: bool = False
    # Of a login that hangs: a login of this node to itself hangs too.
    slow_here: bool = False
    # The client's settings that spoil the login, if it works without them.
    settings: str = ""


def _greeting(run_id: str, address: str) -> str:
    return f"ringup {run_id} {address}\n"


def listen(address: str, run_id: str, mpi_port: int, peers: int | None, lifetime: int) -> dict[str, int]:
    """Start a listener on two ports, found as Open MPI and NCCL find theirs, and return them."""
    with listening.bind(address, range(mpi_port, 65536)) as mpi, listening.bind(address, [0]) as nccl:
        visits = None if peers is None else 2 * peers
        greeting = _greeting(run_id, address)
        listening.hand_over([mpi, nccl], [listener], run_id, greeting=greeting, visits=visits, lifetime=lifetime)
        return {"mpi": mpi.getsockname()[1], "nccl": nccl.getsockname()[1]}


def _is_acknowledged(connection: socket.socket) -> bool:
    return fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4)) == bytes(4)


def _visit(address: str, port: int, greeting: str, timeout: float) -> str | None:
    try:
        with socket.create_connection((address, port), timeout) as connection:
            # The peer's kernel has answered. Its listener may have to wait for a processor.
            connection.settimeout(3 * timeout)
            try:
                if connection.makefile("rb").readline(200) != greeting.encode():
                    return "something else answers"
            except socket.timeout:
                return SILENT
            connection.settimeout(timeout)
            # Exactly one packet of full size. More would travel as one offloaded lump, which some paths let through.
            connection.sendall(b"\n".rjust(connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG)))
            try:
                connection.recv(1)
            except socket.timeout:
                return None if _is_acknowledged(connection) else BLACK_HOLE
    except OSError as error:
        return ports.reason(error)
    return None


def probe(peers: Sequence[Peer], ssh_port: int | None, run_id: str, timeout: float) -> list[Blocked]:
    """Try every port of every peer, and return those that cannot be reached."""
    targets = [(peer.name, peer.address, kind, port) for peer in peers for kind, port in peer.ports.items()]
    targets += [(peer.name, peer.address, "ssh", ssh_port) for peer in peers if ssh_port]

    def attempt(target: tuple[str, str, str, int]) -> str | None:
        _, address, kind, port = target
        if kind == "ssh":
            return ports.accepts(address, port, timeout)
        return _visit(address, port, _greeting(run_id, address), timeout)

    results = within(5 * timeout * math.ceil(len(targets) / _WIDTH) + 1, attempt, targets, _WIDTH)
    reasons = ((target, results.get(target, "no answer")) for target in targets)
    return [Blocked(name, kind, port, reason) for (name, _, kind, port), reason in reasons if reason]
