"""Looking twice at the ranks on this node, and leaving them running."""

from __future__ import annotations

import socket
import time
from collections.abc import Sequence

from ..._base import disks, files, paths, ports, process_tree
from ..._base.parallel import within
from . import activity, nccl_ras, processes, sockets, stacks
from .model import SECONDS, LookRequest, NcclLook, NcclRequest, NodeLook, PartLook, RankLook, Stack
from .rank_processes import RankProcess, rank_processes

# The longest that one look may take. A rank's files may lie on a server that hangs.
_READING, _COUNTING = 2.0, 0.5
# The part of a reading that is kept for the rank's own answer, should py-spy fail.
_FOR_HOOK = 1.0
_NCCL_SECONDS, _NCCL_PAUSE = 1.0, 1.5


def _state(pid: int) -> str:
    return b"".join(process_tree.stat(pid)[:1]).decode().replace("Z", "")


class _Rank:
    def __init__(self, process: RankProcess) -> None:
        self.process, self.pid = process, process.pid
        self.states: list[str] = []
        self.stacks: list[Stack] = []
        self.counters: list[activity.Counters] = []
        self.no_stack = ""
        self._hook: stacks.Hook | None = None

    def _stack(self) -> Stack:
        if not self.process.variables:
            raise stacks.NoStackError(stacks.ANOTHER_USERS)
        if self._hook:
            return self._hook.stack()
        # The two ways tell a line differently, so a rank is read in only one.
        hook = None if self.stacks else stacks.Hook.of(self.pid)
        try:
            if program := stacks.find_py_spy(self.pid, self.process.variables):
                return stacks.by_py_spy(program, self.pid, _READING - 0.2 - (_FOR_HOOK if hook else 0))
            raise stacks.NoStackError(stacks.NO_PY_SPY)
        except stacks.NoStackError:
            if not hook:
                raise
        self._hook = hook
        return hook.stack()

    def read_stack(self) -> None:
        self.states.append(_state(self.pid))
        try:
            if not self.no_stack:
                stack = self._stack()
                if stacks.is_of_spawner(stack):
                    raise stacks.NoStackError(stacks.SPAWNER)
                self.stacks.append(stack)
        except stacks.NoStackError as error:
            self.no_stack = str(error)
        except OSError:
            self.no_stack = "it has ended"

    def count(self, connections: Sequence[sockets.Connection], parent_of: dict[int, int]) -> None:
        # PyTorch's ranks keep polling their store, whatever else they do.
        store = self.process.variables.get("MASTER_PORT")
        others = [one for one in connections if store not in one.ports]
        if found := activity.counters(self.pid, process_tree.descendants([self.pid], parent_of), others):
            self.counters.append(found)

    def look(self) -> RankLook:
        has_both, libraries = len(self.stacks) == 2, process_tree.read(self.pid, "maps")
        return RankLook(
            pid=self.pid,
            rank=self.process.rank,
            size=self.process.size,
            states=self.states,
            stopped_children=[pid for pid in self.process.children if _state(pid) == "T"],
            stacks=self.stacks if has_both else [],
            no_stack="" if has_both else self.no_stack or "reading it took too long",
            ran_python=self._hook.has_run_python if self._hook else None,
            activity=activity.between(*self.counters) if len(self.counters) == 2 else None,
            uses_gpu=any(one.startswith("/dev/nvidia") for one in process_tree.descriptors(self.pid).values()),
            uses_horovod=b"/horovod/" in libraries,
            uses_mpi4py=b"/mpi4py/" in libraries,
            uses_nccl=b"/libnccl" in libraries,
            age=time.time() - self.process.started,
        )


def _read_stacks(ranks: Sequence[_Rank]) -> None:
    within(_READING, _Rank.read_stack, ranks)


def _count(ranks: Sequence[_Rank]) -> list[sockets.Connection]:
    connections, parent_of = sockets.connections(), process_tree.parents()
    if connections is None:
        # A rank that only uploads would look idle.
        for rank in ranks:
            rank.no_stack = rank.no_stack or stacks.NO_CONNECTIONS
        return []
    within(_COUNTING, lambda rank: rank.count(connections, parent_of), ranks)
    return connections


def _addresses(names: Sequence[str]) -> dict[str, str]:
    members = files.read_state(paths.ROSTER, paths.ROSTER_FORMAT).get("members", []) if names else []
    return {name: one["address"] for one in members for name in (one["name"], one["hostname"]) if name in names}


def look(request: LookRequest) -> NodeLook:
    start, hostname, table = time.monotonic(), socket.gethostname().partition(".")[0], processes.processes()
    parts = [one for one in processes.parts(table, hostname) if request.roots is None or one["root"] in request.roots]
    parts = [one for one in parts if request.slurm_job in (None, one["slurm_job"])]
    ranks_of = [[_Rank(one) for one in rank_processes(part, table)] for part in parts]
    ranks = [rank for own in ranks_of for rank in own]
    if not parts:
        return NodeLook(hostname, [])
    # The counters are read within the two readings of the stacks, since a signal wakes a rank.
    _read_stacks(ranks)
    flushed = activity.flushed_bytes()
    _count(ranks)
    time.sleep(max(0, start + SECONDS - time.monotonic()))
    connections = _count(ranks)
    flushed = activity.flushed_bytes() - flushed
    _read_stacks(ranks)
    looks, silent = [], _addresses(request.silent)
    for part, own in zip(parts, ranks_of):
        pids = set(part["pids"])
        peers = {connection.peer for connection in connections if connection.pids & pids}
        looks.append(PartLook(part, [rank.look() for rank in own], [name for name in silent if silent[name] in peers]))
    return NodeLook(hostname, looks, flushed, disks.full())


def look_at_nccl(request: NcclRequest) -> NcclLook:
    """nccl_ras.py says when that may be done."""
    address = nccl_ras.address_of(process_tree.variables(request.pids[0]))
    # Jobs that share a node share the port, and the query must not reach another.
    if address is None or any(one.pid not in request.pids for one in ports.listeners(address[1])):
        return NcclLook()
    answers = []
    for pause in (0, _NCCL_PAUSE):
        time.sleep(pause)
        answer = nccl_ras.status(address, _NCCL_SECONDS)
        if answer is None:
            return NcclLook()
        answers.append(answer)
    return NcclLook(answers)
