"""A rank's own place on the cluster's network. Its host name says nothing of that: Debian maps it to 127.0.1.1."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import socket
import struct
from collections.abc import Iterable

LOOPBACK = "127.0.0.1"
_SIOCGIFCONF = 0x8912
# struct ifconf, and struct ifreq as 64-bit Linux has it: the interface's name, and the address in a sockaddr_in.
_IFCONF = struct.Struct("iP")
_IFREQ = struct.Struct("16s4x4s16x")


def local_addresses() -> dict[str, str]:
    """Each IPv4 address of this node, with the name of its interface."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        needed, _ = _IFCONF.unpack(fcntl.ioctl(handle, _SIOCGIFCONF, _IFCONF.pack(0, 0)))
        table = ctypes.create_string_buffer(needed)
        filled, _ = _IFCONF.unpack(fcntl.ioctl(handle, _SIOCGIFCONF, _IFCONF.pack(needed, ctypes.addressof(table))))
    entries = _IFREQ.iter_unpack(table.raw[:filled])
    return {socket.inet_ntoa(address): name.partition(b"\0")[0].decode() for name, address in entries}


def source_address(peer: str) -> str:
    """The address from which this node would reach `peer`. Connecting a datagram socket sends nothing."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        handle.connect((peer, 9))
        return str(handle.getsockname()[0])


def own_address(known: str | None, peers: Iterable[str]) -> str:
    """`known` if this node holds it, which behind NAT it does not. Otherwise the one that leads to its peers."""
    if known and known in local_addresses():
        return known
    for peer in peers:
        with contextlib.suppress(OSError):
            return source_address(peer)
    return LOOPBACK
