"""Who holds the jobs' SSH port."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base import ports
from ..._base.ports import Listener
from ..step import Step


@dataclass(frozen=True)
class Port:
    number: int
    address: str


@dataclass(frozen=True)
class Holders:
    listeners: list[Listener]


def _holders(port: Port) -> Holders:
    return Holders(ports.listeners(port.number, port.address))


PORT = Step("ports.holders", "Look at the SSH port", Port, Holders, _holders)
