"""Each node listens where MPI and NCCL would, and then connects and logs in to its peers."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..step import Step
from . import logins, probe
from .probe import Blocked, Login, Peer


@dataclass(frozen=True)
class ListenRequest:
    address: str
    run_id: str
    expected_peers: int | None
    lifetime: int
    mpi_port: int = 1024


@dataclass(frozen=True)
class Listening:
    ports: dict[str, int]


@dataclass(frozen=True)
class ProbeRequest:
    run_id: str
    peers: list[Peer]
    ssh_port: int | None
    # For each peer to log in to, the names to try.
    logins: dict[str, list[str]]
    user: str | None
    login_port: int | None
    timeout: int = 5


@dataclass(frozen=True)
class Probe:
    blocked: list[Blocked] = field(default_factory=list)
    logins: list[Login] = field(default_factory=list)
    load: str = "unknown"

    @property
    def faults(self) -> list[str]:
        closed = [f"{one.peer} port {one.port} ({one.kind}): {one.reason}" for one in self.blocked]
        return closed + [f"login to {one.peer}: {one.error}" for one in self.logins if one.error]


def _listen(given: ListenRequest) -> Listening:
    return Listening(probe.listen(given.address, given.run_id, given.mpi_port, given.expected_peers, given.lifetime))


def _probe(given: ProbeRequest) -> Probe:
    blocked = probe.probe(given.peers, given.ssh_port, given.run_id, given.timeout)
    # A login to a peer whose port is closed, or whose large packets are lost, would only wait, and say the same.
    closed = {one.peer for one in blocked if one.kind == "ssh" or one.reason == probe.BLACK_HOLE}
    names = {peer: known_as for peer, known_as in given.logins.items() if peer not in closed}
    return Probe(blocked, logins.log_in(names, given.user, given.login_port, given.timeout), logins.load())


LISTEN = Step("mesh.listen", "Listen where MPI and NCCL would", ListenRequest, Listening, _listen)
PROBE = Step("mesh.probe", "Connect and log in to the other nodes", ProbeRequest, Probe, _probe)
