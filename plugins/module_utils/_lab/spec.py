"""What a lab should be. The controller works this out; the lab module makes it so."""

from __future__ import annotations

from dataclasses import dataclass, field
from ipaddress import IPv4Network
from typing import Any

LABEL = "ringup.cluster.lab"
LOGIN_USER = "admin"


@dataclass(frozen=True)
class LabNode:
    name: str
    index: int
    port: int
    interface: str
    release: str
    image: str
    volumes: list[str]
    capabilities: list[str]


@dataclass(frozen=True)
class Lab:
    name: str
    subnet: str
    nodes: list[LabNode]
    public_key: str = ""
    ca_bundle: str = ""
    pip_settings: dict[str, str] = field(default_factory=dict)
    proxies: dict[str, str] = field(default_factory=dict)
    download_urls: list[str] = field(default_factory=list)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Lab:
        return cls(**{**data, "nodes": [LabNode(**node) for node in data["nodes"]]})

    @property
    def networks(self) -> dict[str, IPv4Network]:
        """The login network, then the cluster network: the two halves of the subnet."""
        login, cluster = IPv4Network(self.subnet).subnets()
        return {f"{self.name}-login": login, f"{self.name}-cluster": cluster}

    def container(self, node: LabNode) -> str:
        return f"{self.name}-{node.name}"
