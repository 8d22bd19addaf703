"""The program that each rank of `accept`'s NCCL tests runs: four collectives, each up to its plateau."""

from __future__ import annotations

import math
import time
from ctypes import c_size_t, c_uint64

from .libmpi import World
from .libnccl import FLOAT32, SUM, NcclBackend
from .pattern import FLOAT, inputs, sums
from .sweep import Rank, say, timed
from .wheels import folders_with_nccl

ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, ALL_TO_ALL = OPERATIONS = (
    "all-reduce",
    "all-gather",
    "reduce-scatter",
    "all-to-all",
)
# Each rank keeps buffers for every peer of an all-to-all, which in a larger group outgrow a GPU.
_MOST_PEERS = 1024
_FIRST_BYTES, _STEP, _PASSES = 16 * 2**20, 4, 5
# A size that gains less than this on the one before is on the plateau.
_PLATEAU = 1.15
# NCCL changes its protocol with the size. Once a pass takes this long, it has done so for the last time.
_LONG_PASS = 0.1


def partners(rank: int, ranks: int) -> range:
    """In an all-to-all. Of more ranks than a GPU has room for, every second or third exchanges with its like."""
    stride = math.ceil(ranks / _MOST_PEERS)
    return range(rank % stride, ranks, stride)


class Collectives(NcclBackend):
    """A size counts the larger of a rank's two buffers, as in nccl-tests. Each rank's share of that is a chunk."""

    world: World

    def _chunks(self, size: int) -> tuple[int, dict[int, int]]:
        """Their size, and the offset of each peer's."""
        ranks = self.world.size
        peers = partners(self.world.rank, ranks) if self.operation == ALL_TO_ALL else range(ranks)
        return size // ranks, {peer: peer * (size // ranks) for peer in peers}

    def moved(self, size: int) -> int:
        chunk, offsets = self._chunks(size)
        return chunk * len(offsets)

    def prepare(self, size: int, salt: int) -> None:
        """What a rank sends differs by the chunk's receiver too."""
        rank, ranks, (chunk, offsets) = self.world.rank, self.world.size, self._chunks(size)
        if self.operation in (ALL_REDUCE, ALL_GATHER):
            self._fill(0, size if self.operation == ALL_REDUCE else chunk, inputs(rank, ranks, salt))
        else:
            for peer, offset in offsets.items():
                self._fill(offset, chunk, inputs(rank, ranks, salt + peer))
        self._clear(size)

    def wrong_elements(self, size: int, salt: int) -> int:
        rank, ranks, (chunk, offsets) = self.world.rank, self.world.size, self._chunks(size)
        if self.operation == ALL_REDUCE:
            return self.wrong(size, sums(ranks, salt))
        if self.operation == REDUCE_SCATTER:
            return self.wrong(chunk, sums(ranks, salt + rank))
        salt += rank if self.operation == ALL_TO_ALL else 0
        return sum(self.wrong(chunk, inputs(peer, ranks, salt), offset) for peer, offset in offsets.items())

    def _enqueue(self, size: int) -> None:
        count, where = c_size_t(size // self.world.size // FLOAT), (self._comm, self._stream)
        if self.operation == ALL_REDUCE:
            super()._enqueue(size)
        elif self.operation == ALL_GATHER:
            self._nccl("ncclAllGather", self._send, self._receive, count, FLOAT32, *where)
        elif self.operation == REDUCE_SCATTER:
            self._nccl("ncclReduceScatter", self._send, self._receive, count, FLOAT32, SUM, *where)
        else:
            self._nccl("ncclGroupStart")
            for peer, offset in self._chunks(size)[1].items():
                self._nccl("ncclSend", c_uint64(self._send.value + offset), count, FLOAT32, peer, *where)
                self._nccl("ncclRecv", c_uint64(self._receive.value + offset), count, FLOAT32, peer, *where)
            self._nccl("ncclGroupEnd")


def _grow(world: World, nccl: Collectives, until: float) -> None:
    """Check every element of each size, and time it. It stops growing in time for `until`."""
    unit = 16 * world.size
    most = max(unit, nccl.max_bytes // unit * unit)
    size, before, salt = max(unit, min(_FIRST_BYTES, most // _STEP**2) // unit * unit), 0.0, 0
    while True:
        start, salt = time.monotonic(), salt + 1
        nccl.prepare(size, salt)
        timed(world, nccl, size, 1)
        if wrong := nccl.wrong_elements(size, salt):
            say("wrong", rank=world.rank, bytes=size, count=wrong)
        seconds = timed(world, nccl, size, _PASSES)
        plateau, before = size / seconds < _PLATEAU * before, size / seconds
        if world.rank == 0:
            say("row", operation=nccl.operation, bytes=nccl.moved(size), seconds=seconds, plateau=plateau)
        # The first size also sets up the connections, which the next need not.
        took = time.monotonic() - start if salt > 1 else (1 + _PASSES) * seconds
        is_late = world.largest(time.monotonic() + _STEP * took - until) > 0
        if size * _STEP > most or is_late or (plateau and seconds > _LONG_PASS):
            return
        size *= _STEP


def main(max_bytes: int, seconds: int, library_folders: list[str], wheels_nccl: bool) -> None:
    with Rank(seconds) as rank:
        world = World(library_folders)
        rank.say_joined(world)
        folders = library_folders + (folders_with_nccl() if wheels_nccl else [])
        nccl = Collectives(world, max_bytes, folders, rank.warn, rank.give_up)
        nccl.world = world
        for at, nccl.operation in enumerate(OPERATIONS):
            until = time.monotonic() + (rank.deadline - time.monotonic()) / (len(OPERATIONS) - at)
            _grow(world, nccl, until)
        rank.say_done(world, nccl.close())
        world.close()
