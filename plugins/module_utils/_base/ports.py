"""Who holds a TCP port, read from /proc."""

from __future__ import annotations

import contextlib
import os
import socket
import struct
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from ipaddress import ip_address

from .files import peek

_LISTEN = "0A"


@dataclass(frozen=True)
class Listener:
    """A TCP socket that holds a port. The process is unknown where the caller may not inspect it."""

    address: str
    port: int
    uid: int = 0
    pid: int | None = None
    process: str | None = None
    command: str | None = None

    @property
    def holder(self) -> str:
        return f"{self.process} (pid {self.pid})" if self.pid else f"a process of uid {self.uid}"


def parse_sockets(table: str) -> Iterator[tuple[str, int, int, str]]:
    """Address, port, uid and inode of each listening socket in /proc/net/tcp or tcp6."""
    for line in table.splitlines()[1:]:
        fields = line.split()
        if len(fields) > 9 and fields[3] == _LISTEN:
            words, port = fields[1].split(":")
            packed = b"".join(struct.pack("=I", int(words[at : at + 8], 16)) for at in range(0, len(words), 8))
            yield str(ip_address(packed)), int(port, 16), int(fields[7]), fields[9]


def process_ids() -> list[int]:
    return sorted(int(name) for name in os.listdir("/proc") if name.isdigit())


def _owners(inodes: Collection[str]) -> dict[str, int]:
    wanted = {f"socket:[{inode}]": inode for inode in inodes}
    owners: dict[str, int] = {}
    for pid in process_ids():
        if len(owners) == len(wanted):
            break
        with contextlib.suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                with contextlib.suppress(OSError, KeyError):
                    owners.setdefault(wanted[os.readlink(f"/proc/{pid}/fd/{descriptor}")], pid)
    return owners


def conflicts(bound: str, address: str | None) -> bool:
    """Whether a socket bound to `bound` is in the way of one on `address`. `::` takes IPv4 too, as a rule."""
    if address is None or ip_address(address).is_unspecified:
        return True
    held, wanted = ip_address(bound), ip_address(address)
    held = getattr(held, "ipv4_mapped", None) or held
    return held == wanted or (held.is_unspecified and held.version >= wanted.version)


def listeners(port: int, address: str | None = None) -> list[Listener]:
    tables = (peek("/proc/net/tcp"), peek("/proc/net/tcp6"))
    rows = [row for table in tables for row in parse_sockets(table) if row[1] == port and conflicts(row[0], address)]
    owners = _owners([inode for *_, inode in rows])
    found = []
    for bound, _, uid, inode in rows:
        pid = owners.get(inode)
        process = peek(f"/proc/{pid}/comm") if pid else None
        # Only an sshd's command line is passed on: another program's may hold a secret.
        command = peek(f"/proc/{pid}/cmdline").replace("\0", " ").strip() if process == "sshd" else None
        found.append(Listener(bound, port, uid, pid, process, command))
    return found


def accepts(address: str, port: int, timeout: float) -> str | None:
    """None if a TCP connection can be made, else the reason."""
    try:
        socket.create_connection((address, port), timeout).close()
    except OSError as error:
        return reason(error)
    return None


def reason(error: OSError) -> str:
    return "no answer" if isinstance(error, socket.timeout) else (error.strerror or str(error)).lower()
