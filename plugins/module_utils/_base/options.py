"""Checks of module options that an argument spec cannot express."""

from __future__ import annotations

import re
from ipaddress import ip_address

from .errors import NodeError


def port(value: int) -> int:
    if not 0 < value < 65536:
        raise NodeError(f"{value} is no TCP port. Give a number from 1 to 65535.")
    return value


def positive(name: str, value: int, least: int = 1) -> int:
    if value < least:
        raise NodeError(f"{name} is {value}. It must be at least {least}.")
    return value


def address(value: str) -> str:
    try:
        return str(ip_address(value))
    except ValueError:
        raise NodeError(f"{value!r} is no IP address. Give an address, not a name or a subnet.") from None


def host_name(value: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", value):
        raise NodeError(f"{value!r} cannot stand in a hostfile. Give a host name or an IPv4 address.")
    return value


def run_id(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]{8,64}", value):
        raise NodeError(f"run_id is {value!r}. Give 8 to 64 letters and digits.")
    return value
