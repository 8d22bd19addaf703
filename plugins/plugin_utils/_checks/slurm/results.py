"""Which nodes Slurm can run the tests on, and how it is asked for them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ....module_utils._checks.slurm.model import Partition, State
from ....module_utils._checks.slurm.steps import KEYS, STATE
from ....module_utils._schedulers.slurm.allocation import Order
from ....module_utils._survey.slurm_facts import SlurmNode
from ..._components.gpu.present import gpu_ids
from ..._diagnosis.findings import by_value
from ..observations import Observations, derived


@dataclass(frozen=True)
class Choice:
    """Of the nodes that are in service."""

    hosts: list[str] = field(default_factory=list)
    # Empty where Slurm's default or the user's own option serves.
    partition: str = ""
    # Jobs hold them, and enough others are idle.
    busy: list[str] = field(default_factory=list)
    # For a reservation that the user has not named.
    reserved: list[str] = field(default_factory=list)
    # One job cannot span partitions.
    elsewhere: list[str] = field(default_factory=list)


@derived
def states(seen: Observations) -> dict[str, State]:
    """In the inventory's order."""
    return {host: seen.of(STATE)[host] for host in seen.members if host in seen.of(STATE)}


@derived
def slurm_nodes(seen: Observations) -> dict[str, SlurmNode]:
    return {host: state.node for host, state in states(seen).items() if state.node}


def answered(seen: Observations) -> list[str]:
    """The hosts that can submit a job."""
    return [host for host, state in states(seen).items() if state.conf and not (state.fault or state.lacks_commands)]


def only_submits(seen: Observations, host: str) -> bool:
    """Whether it is a head that is not meant to run jobs, as a login node or the controller is."""
    state = states(seen).get(host)
    if host != seen.members[0] or state is None or host not in answered(seen) or gpu_ids(seen.nodes[host]):
        return False
    return not state.node.partitions if state.node else not state.has_slurmd


@derived
def odd_keys(seen: Observations) -> list[str]:
    """The hosts whose munge key is not that of most. Of equally common keys, the first host's counts as right."""
    keys = {host: seen.of(KEYS)[host] for host in states(seen) if host in seen.of(KEYS)}
    groups = by_value((host, one.same[0]) for host, one in keys.items() if one.same)
    right = next(iter(groups), None)
    return [host for host, one in keys.items() if right in one.other]


def cluster_view(seen: Observations) -> State:
    return next((state for state in states(seen).values() if state.partitions), State())


def _users_partitions(seen: Observations) -> list[str]:
    given = (option for option in seen.settings.slurm_job_options if option.startswith("--partition="))
    return [name for option in given for name in option.partition("=")[2].split(",")]


def _largest(seen: Observations, nodes: dict[str, SlurmNode]) -> Partition:
    """The one with the most GPUs of these nodes, then with the most of them, and then the default."""
    wanted = _users_partitions(seen)
    names = dict.fromkeys(name for node in nodes.values() for name in node.partitions)
    known = cluster_view(seen).partitions or [Partition(name, False, True) for name in names]

    def worth(partition: Partition) -> tuple[int, int, bool]:
        inside = [node for node in nodes.values() if partition.name in node.partitions]
        return sum(node.gpus for node in inside), len(inside), partition.is_default

    able = [one for one in known if (one.name in wanted if wanted else one.is_up)]
    return max(able, key=worth, default=Partition("", False, False))


@derived
def choice(seen: Observations) -> Choice:
    """Busy nodes are waited for if the user has said for how long, or if no two others are idle."""
    nodes = {
        host: node
        for host, node in slurm_nodes(seen).items()
        if states(seen)[host].has_slurmd and not node.is_out_of_service and host not in seen.failures
    }
    has_reservation = any(option.startswith("--reservation=") for option in seen.settings.slurm_job_options)
    reserved = [host for host, node in nodes.items() if node.is_reserved and not has_reservation]
    nodes = {host: node for host, node in nodes.items() if host not in reserved}
    partition = _largest(seen, nodes)
    inside = [host for host, node in nodes.items() if partition.name in node.partitions]
    idle = [host for host in inside if not nodes[host].is_allocated]
    hosts = idle if len(idle) > 1 and "queue_wait" not in seen.settings.given else inside
    return Choice(
        hosts=hosts,
        partition="" if partition.is_default or _users_partitions(seen) else partition.name,
        busy=[host for host in inside if host not in hosts],
        reserved=reserved,
        elsewhere=[host for host in nodes if host not in inside],
    )


@derived
def _counts_gpus(seen: Observations) -> bool:
    return any(slurm_nodes(seen)[host].gpus for host in choice(seen).hosts)


def ranks_on_gpus(seen: Observations, host: str, gpus: int) -> int:
    """A job sees only the GPUs that Slurm has on the node, or all if Slurm has none anywhere."""
    node = slurm_nodes(seen).get(host)
    return min(gpus, node.gpus) if node and _counts_gpus(seen) else gpus


def order_for(seen: Observations, hosts: Iterable[str]) -> Order:
    nodes = {seen.nodes[host].survey.hostname.partition(".")[0]: slurm_nodes(seen)[host] for host in hosts}
    partition = choice(seen).partition
    return Order(
        wait=seen.settings.queue_wait,
        names={hostname: node.name for hostname, node in nodes.items()},
        gpus={hostname: node.gpus for hostname, node in nodes.items()},
        options=[*([f"--partition={partition}"] if partition else []), *seen.settings.slurm_job_options],
    )
