"""What the findings about ports that do not work ask of a node."""

from __future__ import annotations

from collections import Counter

from ....module_utils._checks.rdma.steps import PORTS
from ..._components.gpu.present import gpu_ids
from ..observations import Observations, derived
from .results import fabric_of

DOWN = "rdma-port-down"


@derived
def gpus_of(seen: Observations) -> dict[str, int]:
    return {host: len(gpu_ids(node)) for host, node in seen.nodes.items()}


@derived
def active_ports(seen: Observations) -> Counter[str]:
    return Counter(host for rail in fabric_of(seen).rails for host in rail.active)


def has_enough(seen: Observations, host: str) -> bool:
    """Whether the inventory says how many ports it should have, and it has them."""
    expected = seen.nodes[host].settings.expect.get("rdma_ports")
    return expected is not None and active_ports(seen)[host] >= expected


def without_driver(seen: Observations, host: str) -> list[str]:
    return (
        seen.of(PORTS)[host].without_driver if host in seen.of(PORTS) else seen.nodes[host].survey.rdma.without_driver
    )
