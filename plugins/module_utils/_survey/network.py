"""A node's addresses, routes and proxy. It asks the kernel, since `ip` may not be installed."""

from __future__ import annotations

import ctypes
import os
import re
import socket
import struct
from collections.abc import Iterator
from ipaddress import IPv4Interface, IPv4Network

from .._base import paths
from .._base.files import peek
from .facts import Interface, Route, SiteProxy

_NET = "/sys/class/net"
_UP_AND_RUNNING = 0x1 | 0x40


class _IfAddrs(ctypes.Structure):
    _fields_ = (
        ("next", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("flags", ctypes.c_uint),
        ("address", ctypes.c_void_p),
        ("netmask", ctypes.c_void_p),
    )


def _addresses() -> Iterator[tuple[str, str]]:
    libc, first = ctypes.CDLL(None, use_errno=True), ctypes.c_void_p()
    if libc.getifaddrs(ctypes.byref(first)):
        raise OSError(ctypes.get_errno(), "the network interfaces cannot be listed")
    try:
        at = first.value
        while at:
            entry = _IfAddrs.from_address(at)
            at = entry.next
            if not entry.address or entry.flags & _UP_AND_RUNNING != _UP_AND_RUNNING:
                continue
            if ctypes.c_ushort.from_address(entry.address).value == socket.AF_INET:
                address, mask = (socket.inet_ntoa(ctypes.string_at(p + 4, 4)) for p in (entry.address, entry.netmask))
                yield entry.name.decode(errors="replace"), str(IPv4Interface(f"{address}/{mask}"))
    finally:
        libc.freeifaddrs(first)


def _entries(path: str) -> list[str]:
    return os.listdir(path) if os.path.isdir(path) else []


def _lower(device: str) -> list[str]:
    return [name[len("lower_") :] for name in _entries(f"{_NET}/{device}") if name.startswith("lower_")]


def _is_hardware(device: str) -> bool:
    return os.path.exists(f"{_NET}/{device}/device") or any(map(_is_hardware, _lower(device)))


def _is_bridge(device: str) -> bool:
    return os.path.isdir(f"{_NET}/{device}/bridge")


def _speed(device: str) -> int:
    if _is_bridge(device):
        # A bridge reports its fastest port, and a container's port claims 10 Gb/s.
        return max((_speed(port) for port in _lower(device) if _is_hardware(port)), default=0)
    text = peek(f"{_NET}/{device}/speed")
    return int(text) if text.isdigit() else max(map(_speed, _lower(device)), default=0)


def interfaces() -> list[Interface]:
    found = []
    for label, address in _addresses():
        device = label.split(":")[0]
        private = _is_bridge(device) and not _is_hardware(device)
        found.append(Interface(label, address, _speed(device), int(peek(f"{_NET}/{device}/mtu") or 0), private))
    return found


def parse_routes(table: str) -> list[Route]:
    found = []
    for fields in (line.split() for line in table.splitlines()[1:]):
        destination, mask = (socket.inet_ntoa(struct.pack("=I", int(fields[at], 16))) for at in (1, 7))
        found.append(Route(str(IPv4Network(f"{destination}/{mask}", strict=False)), fields[0], int(fields[6])))
    return found


def routes() -> list[Route]:
    return parse_routes(peek("/proc/net/route"))


def site_proxy() -> SiteProxy:
    lines = re.findall(r"""(?im)^(?:export )?(https?|no)_proxy=["']?([^"'\s]+)""", peek("/etc/environment"))
    found = {name.lower(): value for name, value in lines}
    bypass = [entry for entry in found.pop("no", "").split(",") if re.fullmatch(r"[\w.*:/-]+", entry)]
    return SiteProxy(bool(found), bypass, os.path.exists(paths.PROXY_PROFILE))
