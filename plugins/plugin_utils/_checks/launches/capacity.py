"""What the rails can carry for NCCL, and whether its all-reduce comes near that. All figures are in GB/s."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass

from ....module_utils._checks.gpu_state.steps import GPU_STATE
from ....module_utils._checks.rdma.model import Kind, Port
from ....module_utils._launch.allreduce import Allreduce
from ..._components.gpu.catalogue import HGX_IDS, RACK_NVLINK_IDS
from ..._components.gpu.hardware import generation
from ..._components.gpu.present import gpu_ids, has_nvswitch
from ..._diagnosis.findings import Finding, warning
from ..._plan.mode import Mode
from ..._plan.model import Node
from ..observations import Observations
from ..rdma.results import fabric_of
from ..slurm.results import ranks_on_gpus

# Sound clusters reach three quarters and more at the size that is judged.
_LEAST_SHARE = 0.5
# A message shows the bandwidth once its transfer outlasts the latency, which grows with the ranks of a ring.
_LEAST_BYTES, _LEAST_SECONDS, _SECONDS_PER_RANK = 256 * 2**20, 2.5e-3, 20e-6
MOST_BYTES = 8 * 2**30

# What a ring reaches over NVLink, by compute capability. Later GPUs count as Hopper.
_NVLINK = {"7.0": 120.0, "8.0": 230.0}
_HOPPER_NVLINK = 360.0
# The A800 and the H800 have fewer links.
_REDUCED_IDS, _REDUCED_NVLINK = {"20bd", "20f3", "2324"}, 160.0
# The least that PCIe gives: 4.0 x16 to an SXM module, and 3.0 x4 to a card in an unknown slot.
_MODULE_PCIE, _CARD_PCIE = 20.0, 3.0
# The smallest board of SXM modules. A virtual machine with fewer may have no NVLink.
_BOARD_GPUS = 4


@dataclass(frozen=True)
class Capacity:
    """Of the poorest node: what its rails carry, and what its GPUs can surely exchange."""

    rails: float
    inside: float
    ranks: int

    @property
    def limit(self) -> float:
        return min(self.rails, self.inside)

    @property
    def telling_bytes(self) -> int:
        """The smallest message at which a low figure is not due to latency."""
        size = self.limit * 1e9 * max(_LEAST_SECONDS, _SECONDS_PER_RANK * self.ranks)
        return 1 << math.ceil(math.log2(max(size, _LEAST_BYTES)))


def active_rails(seen: Observations, host: str) -> list[Port]:
    return [port for port in fabric_of(seen).ports_of(host) if port.active]


def adapter_of(port: Port) -> Hashable:
    """The ports of one adapter share its PCIe link. EFA's devices are no ports of one another."""
    return port.pci.rpartition(".")[0] if port.pci and port.kind is Kind.HARDWARE else port.device


def ranks_on(seen: Observations, host: str) -> int:
    if seen.plan and (queue := seen.plan.proof.queue):
        return queue.slots.get(seen.plan.nodes[host].hostname, 0)
    state = seen.of(GPU_STATE).get(host)
    return ranks_on_gpus(seen, host, len(state.gpus if state else gpu_ids(seen.nodes[host])))


def _pcie(port: Port) -> float:
    link = re.fullmatch(r"(\d+(?:\.\d+)?) GT/s x([1-9]\d*)", port.pci_link)
    # Headers and the line code take a fifth.
    return float(link[1]) * int(link[2]) / 8 * 0.8 if link and port.kind is Kind.HARDWARE else math.inf


def _carried(ports: Sequence[Port], gpus: int) -> float:
    adapters: dict[Hashable, list[Port]] = {}
    for port in ports:
        adapters.setdefault(adapter_of(port), []).append(port)
    rates = sorted(min(sum(port.data_gbits for port in own) / 8, _pcie(own[0])) for own in adapters.values())
    # A GPU drives several EFA devices, but is sure of only one other adapter.
    return sum(rates if ports[0].kind is Kind.EFA else rates[:gpus])


def _inside(node: Node, gpus: int) -> float:
    ids = set(gpu_ids(node))
    are_modules = bool(ids) and ids <= HGX_IDS | RACK_NVLINK_IDS
    if not ((has_nvswitch(node) and ids and gpus > 1) or (are_modules and gpus >= _BOARD_GPUS)):
        return _MODULE_PCIE if are_modules else _CARD_PCIE
    if ids & _REDUCED_IDS:
        return _REDUCED_NVLINK
    return min(_NVLINK.get(generation(one).compute_capability, _HOPPER_NVLINK) for one in ids)


def capacity(seen: Observations, hosts: Collection[str]) -> Capacity | None:
    """None unless there are several hosts, each with rails that have a rate. Soft-RoCE's is a fiction."""
    rails = {host: [port for port in active_rails(seen, host) if port.kind is not Kind.SOFTWARE] for host in hosts}
    if len(hosts) < 2 or not all(rails.values()):
        return None
    ranks = {host: ranks_on(seen, host) for host in hosts}
    carried = min(_carried(ports, ranks[host]) for host, ports in rails.items())
    inside = min(_inside(seen.nodes[host], ranks[host]) for host in hosts)
    return Capacity(carried, inside, sum(ranks.values())) if carried else None


def _has_lame_port(seen: Observations, hosts: Sequence[str]) -> bool:
    """One such port slows every ring by more than its share, and has a finding of its own."""
    ports = ((rail, rail.ports[host]) for rail in fabric_of(seen).rails for host in hosts if host in rail.ports)
    return any(
        not port.active or (port.board == rail.typical.board and port.gbits < rail.typical.gbits)
        for rail, port in ports
    )


def _not_judged(seen: Observations, reached: int, needed: int) -> Finding:
    evidence = (
        f"NCCL's bandwidth was not judged against the rails: that takes messages of {needed // 2**20} MiB,"
        f" and the sweep ended at {reached / 2**20:.4g}."
    )
    name = "benchmark_max_bytes" if seen.mode is Mode.BENCHMARK else "max_bytes"
    if reached >= MOST_BYTES:
        return Finding("not-proven", "info", [], evidence, "Test a part of the nodes at a time, with --limit.")
    if name in seen.settings.given and getattr(seen.settings, name) < needed:
        return Finding("not-proven", "info", [], evidence, f"Unset ringup_{name}.")
    # It may have run out of time because it is slow, so this must not pass.
    timeout = "benchmark_timeout" if seen.mode is Mode.BENCHMARK else "timeout"
    return warning("not-proven", [], evidence, f"Raise ringup_{timeout}, and test while the GPUs' memory is free.")


def bandwidth_findings(seen: Observations, sweep: Allreduce) -> Iterator[Finding]:
    """An all-reduce is as slow on every node as on the slowest, so it names none."""
    can = capacity(seen, sweep.hosts)
    if can is None or not sweep.rows or _has_lame_port(seen, sweep.hosts):
        return
    best, reached = max(row.busbw for row in sweep.rows), sweep.rows[-1].bytes
    # No sweep is long enough for the largest clusters. But latency costs no more than the share of the size that lacks.
    is_past_doubt = reached >= MOST_BYTES and best < _LEAST_SHARE * can.limit * reached / can.telling_bytes
    evidence = f"NCCL's bus bandwidth reached {best:.3g} GB/s, and a node's rails carry {can.rails:.3g}."
    if best >= _LEAST_SHARE * can.rails:
        return
    if best >= _LEAST_SHARE * can.limit:
        fix = "To hold it to a figure of your own, set ringup_min_busbw."
        yield Finding("slow-allreduce", "info", [], f"{evidence} PCIe or NVLink may be the limit.", fix)
    elif reached < can.telling_bytes and not is_past_doubt:
        yield _not_judged(seen, reached, can.telling_bytes)
    else:
        fix = (
            "Halve the nodes with --limit to find where it is slow, and look at ACS, the GPUs' links and the load on"
            " the switches. If it is expected, set ringup_min_busbw."
        )
        yield warning("slow-allreduce", [], evidence, fix)
