"""What the load tests found, by node and by GPU."""

from __future__ import annotations

from ....module_utils._checks.burn_in.model import GpuLoad, NodeLoad
from ....module_utils._checks.burn_in.steps import LOAD
from ..observations import Observations, derived

# A host, and a bus id on it.
Place = tuple[str, str]


@derived
def loads(seen: Observations) -> dict[str, NodeLoad]:
    return {host: load for result in seen.of(LOAD).values() for host, load in result.nodes.items()}


@derived
def gpu_loads(seen: Observations) -> dict[Place, GpuLoad]:
    return {(host, gpu.card.bus): gpu for host, load in loads(seen).items() for gpu in load.gpus}


@derived
def taken_by_jobs(seen: Observations) -> set[str]:
    """The nodes whose GPUs were idle at the start, and have got a job since."""
    return {host for host, load in loads(seen).items() if load.has_job}
