"""Which of the caller's variables travel to the ranks, and those that tell a rank its place."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ....module_utils._base import process_tree
from ....module_utils._base.commands import SYSTEM_PATH
from ..cluster import Node
from .placement import in_scheduler

# They describe this node or this login. Ranks on this node inherit them all the same.
_OF_ONE_NODE = re.compile(
    r"HOSTNAME|HOST|HOSTTYPE|MACHTYPE|HOME|USER|LOGNAME|SHELL|MAIL|OLDPWD|SHLVL|_|MOTD_SHOWN|INVOCATION_ID"
    r"|SSH_\w+|(WAYLAND_)?DISPLAY|XAUTHORITY|XDG_(RUNTIME_DIR|SESSION_\w+|SEAT|VTNR)|DBUS_\w+|KRB5CCNAME|GPG_TTY"
    r"|TMUX(_PANE)?|STY|JOURNAL_STREAM|(CUDA|NVIDIA)_VISIBLE_DEVICES|NCCL_HOSTID"
    # mpirun passes on its own, with each node's values.
    r"|(OMPI|PMIX|PRTE)_\w+"
)
_OF_A_SCHEDULERS_NODE = re.compile(
    r"TMP(DIR)?|QUEUE|PE_HOSTFILE|RINGUP_GPU|(PMI|SLURMD?|SGE|PBS|LSB)_\w+|FLUX_URI"
    r"|ROCR_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK"
)
# They belong to this node if they name its cluster interface, which another may call otherwise.
_INTERFACES = ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME", "TP_SOCKET_IFNAME")


class Seat(NamedTuple):
    """One process that mpirun started."""

    rank: int
    size: int
    local_rank: int
    local_size: int
    node: Node


def with_job_folders(path: str, folders: Sequence[str]) -> str:
    """As a login has them, also under cron or sudo: after an active environment, and before the system's."""
    entries = path.split(":")
    at = next((at for at, entry in enumerate(entries) if entry in SYSTEM_PATH.split(":")), len(entries))
    return ":".join([*entries[:at], *(one for one in folders if one not in entries), *entries[at:]])


def travelling(env: Mapping[str, str], here: Node, job_folders: Sequence[str]) -> dict[str, str]:
    def belongs_here(name: str) -> bool:
        if name in _INTERFACES:
            return env[name].removeprefix("=") == here.interface
        return bool(_OF_ONE_NODE.fullmatch(name) or (in_scheduler(env) and _OF_A_SCHEDULERS_NODE.fullmatch(name)))

    chosen = {name: value for name, value in env.items() if not belongs_here(name)}
    return {**chosen, "PATH": with_job_folders(env.get("PATH", SYSTEM_PATH), job_folders)}


class World(NamedTuple):
    job: str
    # In the order of their ranks.
    hosts: list[str]
    address: str
    port: int


def place_of(seat: Seat, world: World, workers: str | None) -> dict[str, str]:
    """What torchrun gives its workers. With `workers`, the seat is a whole node, and also gets torchrun's flags.

    A name that starts with a question mark is only a default.
    """
    node_rank = world.hosts.index(seat.node.hostname)
    place: dict[str, object] = {
        process_tree.JOB: world.job,
        "MASTER_ADDR": world.address,
        "MASTER_PORT": world.port,
        "RANK": seat.rank,
        "WORLD_SIZE": seat.size,
        "LOCAL_RANK": seat.local_rank,
        "LOCAL_WORLD_SIZE": seat.local_size,
        "NODE_RANK": node_rank,
        "GROUP_RANK": node_rank,
        "GROUP_WORLD_SIZE": len(world.hosts),
        # By this one Lightning knows that its processes exist already, and checks their number.
        "TORCHELASTIC_RUN_ID": world.job,
        # Gloo would announce the address of the host's name, which Debian maps to 127.0.1.1.
        "?GLOO_SOCKET_IFNAME": seat.node.interface,
        "?PYTHONUNBUFFERED": 1,
    }
    if seat.local_size > 1:
        place["?OMP_NUM_THREADS"] = 1
    if workers:
        # The static rendezvous with an address is the one that needs no host name to resolve well.
        place.update(PET_NNODES=len(world.hosts), PET_NODE_RANK=node_rank, PET_RDZV_ID=world.job)
        place.update(PET_MASTER_ADDR=world.address, PET_MASTER_PORT=world.port, PET_LOCAL_ADDR=seat.node.address)
        place["?PET_NPROC_PER_NODE"] = workers
    elif seat.size > 1:
        # A torchrun within a script would train apart on each slot. It stops at this value, and quotes it.
        place["?PET_NNODES"] = "torchrun needs ringup run --per-node"
    return {name: str(value) for name, value in place.items()}


def as_slurms_task(seat: Seat) -> dict[str, str]:
    """A rank would inherit those of Open MPI's daemon, which is the one task on its node."""
    place = {"PROCID": seat.rank, "LOCALID": seat.local_rank, "NTASKS": seat.size, "NPROCS": seat.size}
    return {f"SLURM_{name}": str(value) for name, value in place.items()}
