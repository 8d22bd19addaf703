"""The program that each rank of the smoke test runs."""

from __future__ import annotations

import json
import os
import resource
import signal
import socket
import threading
import time
from typing import Any, Protocol

from .frameworks import Pytorch, Tensorflow
from .libmpi import MpiBackend, World
from .libnccl import GpuError, NcclBackend
from .pattern import FLOAT, inputs, sums
from .torch_distributed import TorchDistributed
from .wheels import folders_with_nccl

MARK = "@ringup "
SMALLEST = 16
TORCH_LIBRARIES = {"torch-gloo": "gloo", "torch-nccl": "nccl"}
_SECONDS_PER_SIZE = 0.03
_MOST_REPEATS = 200
_FRAMEWORKS: dict[str, type[Pytorch | Tensorflow]] = {"horovod-pytorch": Pytorch, "horovod-tensorflow": Tensorflow}


class Group(Protocol):
    rank: int
    size: int

    def barrier(self) -> None: ...
    def largest(self, value: float) -> float: ...


class Backend(Protocol):
    max_bytes: int

    def load(self, size: int, tile: bytes) -> None: ...
    def reduce(self, size: int, times: int) -> None: ...
    def wrong(self, size: int, tile: bytes) -> int: ...
    def close(self) -> dict[str, Any]: ...


def say(event: str, **fields: Any) -> None:
    os.write(1, f"\n{MARK}{json.dumps({'event': event, **fields})}\n".encode())


def next_size(size: int, most: int, step: int, took: float, left: float) -> int | None:
    """The size after `size`, which took `took` seconds: the largest that is likely to fit twice in the time left."""
    candidate = min(size * step, most - most % FLOAT)
    while candidate > size and 2 * took * candidate / size > left:
        candidate = candidate // 2 // FLOAT * FLOAT
    return candidate if candidate > size else None


def timed(world: Group, backend: Backend, size: int, times: int) -> float:
    """Seconds for one all-reduce on the slowest rank."""
    world.barrier()
    start = time.perf_counter()
    backend.reduce(size, times)
    return world.largest(time.perf_counter() - start) / times


def _measure(world: Group, backend: Backend, size: int, salt: int, repeats: int) -> float:
    """Check every element of one size on every rank, and time it. Returns the seconds that grow with the size."""
    tile, expected = inputs(world.rank, world.size, salt), sums(world.size, salt)
    start = time.perf_counter()
    backend.load(size, tile)
    seconds = first = timed(world, backend, size, 1)
    wrong = backend.wrong(size, expected)
    handling = time.perf_counter() - start - first
    if wrong:
        say("wrong", rank=world.rank, bytes=size, count=wrong)
    # The first pass includes setting up connections, so its time is used only if it is long enough to hide that.
    if repeats or first < 10 * _SECONDS_PER_SIZE:
        filling = min(_MOST_REPEATS, int(_SECONDS_PER_SIZE / max(first, 1e-7)))
        seconds = timed(world, backend, size, max(1, repeats, filling))
    if world.rank == 0:
        say("row", bytes=size, seconds=seconds)
    return handling + seconds * (1 + repeats)


def _sweep(world: Group, backend: Backend, step: int, repeats: int, deadline: float) -> None:
    size: int | None = min(SMALLEST, backend.max_bytes)
    salt = 0
    while size:
        salt += 1
        took = world.largest(_measure(world, backend, size, salt, repeats))
        size = next_size(size, backend.max_bytes, step, took, -world.largest(time.monotonic() - deadline))


def arm_deadline(seconds: int) -> None:
    # Python's handlers do not run inside a ctypes call; the default action of SIGALRM does.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(seconds + 5)


class Rank:
    """The frame of a rank's program: its deadlines, its heartbeats, and the report of its error."""

    def __init__(self, seconds: int) -> None:
        arm_deadline(seconds)
        # The launch has used some of the time before any rank began.
        self.deadline = time.monotonic() + 0.8 * seconds - 2
        # Give up before mpirun is killed, so that NCCL's warnings about a hang are still reported.
        self.give_up = time.monotonic() + 0.9 * seconds - 1
        self._host = socket.gethostname()
        self._say("started")
        threading.Thread(target=self._beat, args=(max(1, seconds / 12),), daemon=True).start()

    def _say(self, event: str, **fields: Any) -> None:
        say(event, host=self._host, pid=os.getpid(), **fields)

    def _beat(self, seconds: float) -> None:
        """Heartbeats tell a rank that waits for a peer from one that is frozen."""
        while True:
            time.sleep(seconds)
            self._say("alive")

    def warn(self, text: str) -> None:
        self._say("warning", text=text)

    def say_joined(self, world: Group) -> None:
        nofile, memlock = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_NOFILE, resource.RLIMIT_MEMLOCK))
        say("joined", rank=world.rank, world=world.size, host=self._host, nofile=nofile, memlock=memlock)

    def say_done(self, world: Group, told: dict[str, Any]) -> None:
        self._say("done", rank=world.rank, **told)

    def __enter__(self) -> Rank:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            text = str(error) if isinstance(error, GpuError) else f"{type(error).__name__}: {error}"[:1000]
            self._say("error", text=text)
            # The libraries' exit handlers would wait for the other ranks.
            os._exit(1)


def main(
    backend: str,
    max_bytes: int,
    step: int,
    repeats: int,
    seconds: int,
    library_folders: list[str],
    gpus: bool = False,
    addresses: dict[str, str] | None = None,
    wheels_nccl: bool = False,
) -> None:
    with Rank(seconds) as rank:
        if backend in _FRAMEWORKS:
            horovod = _FRAMEWORKS[backend](max_bytes, gpus)
            rank.say_joined(horovod)
            _sweep(horovod, horovod, step, repeats, rank.deadline)
            rank.say_done(horovod, horovod.close())
            return
        if backend in TORCH_LIBRARIES:
            # MPI_Init waits for the slowest import, which then does not count against PyTorch's timeouts.
            torch = TorchDistributed(TORCH_LIBRARIES[backend], max_bytes)
            world = World(library_folders)
            rank.say_joined(world)
            torch.join(world, addresses or {}, rank.give_up)
            _sweep(torch, torch, step, repeats, rank.deadline)
            rank.say_done(world, torch.close())
            world.close()
            # PyTorch's threads can abort an interpreter that shuts down, which would count as a death on this host.
            os._exit(0)
        world = World(library_folders)
        rank.say_joined(world)
        chosen: Backend
        if backend == "nccl":
            folders = library_folders + (folders_with_nccl() if wheels_nccl else [])
            chosen = NcclBackend(world, max_bytes, folders, rank.warn, rank.give_up)
        else:
            chosen = MpiBackend(world, max_bytes)
        _sweep(world, chosen, step, repeats, rank.deadline)
        rank.say_done(world, chosen.close())
        world.close()
