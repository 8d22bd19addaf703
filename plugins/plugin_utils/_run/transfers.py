"""Large files that nodes wait for. They go once from the controller, and from there between the nodes.

A component orders them, and the tasks in the role plan's spread.yml run the steps that deliver them.
"""

from __future__ import annotations

import math
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...module_utils._base.errors import NodeError
from ...module_utils._transfer.cargo import Cargo
from .run import NODE_PLANS, SURVEYS, Run
from .store import Table
from .task import Result, Task


@dataclass(frozen=True)
class Transfer:
    cargo: Cargo
    # Where each file lies on the controller, if it does.
    sources: dict[str, str] = field(default_factory=dict)
    # A node that has all files already.
    holder: str | None = None


@dataclass(frozen=True)
class _Tree:
    root: str
    hosts: list[str]
    token: str


@dataclass(frozen=True)
class _Listener:
    address: str
    port: int
    has_all: bool


# By a key that follows from the folder on the node. AWAITED holds those keys.
_TRANSFERS = Table("transfer", Transfer)
AWAITED = Table("awaited transfers", list[str])
# Each batch has one tree for each transfer. _TREES is keyed by the tree's name, the others by transfer and host.
_TREES = Table("tree", _Tree)
_TREE_NAMES = Table("name of tree", str)
_LISTENERS = Table("listener in tree", _Listener)
_PROBLEMS = Table("problem in tree", str)


def from_controller(folder: str, files: Mapping[str, tuple[str, Path]], holder: str | None = None) -> Transfer:
    """`files` holds each name's checksum and path."""
    checksums = {name: checksum for name, (checksum, _) in files.items()}
    sizes = {name: path.stat().st_size for name, (_, path) in files.items()}
    return Transfer(Cargo(folder, checksums, sizes), {name: str(path) for name, (_, path) in files.items()}, holder)


def order(run: Run, host: str, transfer: Transfer) -> None:
    key = transfer.cargo.folder.replace("/", "_")
    run[_TRANSFERS].once(key, lambda: transfer)
    run[AWAITED].put(host, sorted({*(run[AWAITED].get(host) or []), key}))


def _awaited(task: Task) -> dict[str, Transfer]:
    return {key: task.ringup[_TRANSFERS][key] for key in task.ringup[AWAITED].get(task.host) or []}


def _tree(task: Task, key: str) -> _Tree:
    return task.ringup[_TREES][task.ringup[_TREE_NAMES][f"{key} {task.host}"]]


def _call(task: Task, step: str, transfer: Transfer, **options: Any) -> Result:
    login_user = task.ringup[SURVEYS][task.host].login_user
    return task.call("spread", step=step, cargo=asdict(transfer.cargo), login_user=login_user, **options)


def _send(task: Task, transfer: Transfer, problem: str | None) -> bool:
    """Whatever the node still lacks comes from the controller."""
    told = _call(task, "lacking", transfer)
    if not told["lacking"]:
        return False
    if not transfer.sources:
        raise NodeError(f"{told['lacking'][0]} did not come from a peer: {problem or 'none has it'}. Run doctor.")
    if problem:
        task.warn(f"{task.host} is served by the controller, and not by a peer: {problem}")
    size = sum(transfer.cargo.sizes[name] for name in told["lacking"]) >> 20
    task.say(f"{task.host}: sending {size} MiB from the controller")
    for name in told["lacking"]:
        task.put(transfer.sources[name], f"{told['inbox']}/{name}")
    if lost := _call(task, "empty_inbox", transfer)["lacking"]:
        raise NodeError(f"{lost[0]} did not arrive. Check the free space in {transfer.cargo.folder}.")
    return True


def _join_tree(task: Task, key: str, transfer: Transfer) -> _Tree:
    run = task.ringup

    def make() -> _Tree:
        hosts = [host for host in task.batch if key in (run[AWAITED].get(host) or [])]
        root = transfer.holder if transfer.holder in hosts else None
        return _Tree(root or hosts[0], hosts, secrets.token_hex(16))

    # The name is stored, since the batch's first host may drop out before a later step.
    name = f"{key} from {task.batch[0]}"
    run[_TREE_NAMES].put(f"{key} {task.host}", name)
    return run[_TREES].once(name, make)


def seed(task: Task) -> Result:
    changed = False
    for key, transfer in _awaited(task).items():
        if _join_tree(task, key, transfer).root == task.host:
            changed |= _send(task, transfer, None)
    return {"changed": changed}


def listen(task: Task) -> Result:
    address = task.ringup[NODE_PLANS][task.host].address
    for key, transfer in _awaited(task).items():
        tree = _tree(task, key)
        if len(tree.hosts) > 1:
            lifetime = 120 + 20 * math.ceil(len(tree.hosts) / task.forks)
            told = _call(task, "listen", transfer, address=address, token=tree.token, lifetime=lifetime)
            task.ringup[_LISTENERS].put(f"{key} {task.host}", _Listener(address, told["port"], not told["lacking"]))
    return {}


def conduct(task: Task) -> Result:
    run = task.ringup
    for key, transfer in _awaited(task).items():
        tree = _tree(task, key)
        if tree.root != task.host or len(tree.hosts) == 1:
            continue
        listeners = {host: one for host in tree.hosts if (one := run[_LISTENERS].get(f"{key} {host}"))}
        told = task.attend(
            "spread",
            "copying between the nodes",
            step="conduct",
            cargo=asdict(transfer.cargo),
            token=tree.token,
            places={host: [one.address, one.port] for host, one in listeners.items()},
            holders=[host for host, one in listeners.items() if one.has_all],
        )
        for host, problem in told["problems"].items():
            run[_PROBLEMS].put(f"{key} {host}", problem)
        if told["served"]:
            task.say(f"{task.host}: {len(told['served'])} more nodes got {transfer.cargo.folder} from their peers")
    return {}


def receive(task: Task) -> Result:
    changed = False
    for key, transfer in _awaited(task).items():
        problem = task.ringup[_PROBLEMS].get(f"{key} {task.host}") or "the node that was to serve it has failed"
        changed |= _send(task, transfer, problem)
    task.ringup[AWAITED].drop(task.host)
    return {"changed": changed}


STEPS = {"seed": seed, "listen": listen, "conduct": conduct, "receive": receive}
