"""NCCL through ctypes, on the CUDA driver's own library: no toolkit or compiler is needed."""

from __future__ import annotations

import ctypes
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import asdict
from typing import Any

from ..parsers.nccl_channels import read_channels
from ..parsers.nccl_log import DebugFile, network_used
from .libmpi import World, find_library, host_buffer
from .pattern import FLOAT, MOST_COUNTED, count_wrong

UNFINISHED = "NCCL did not finish"
FLOAT32, SUM = 7, 0
_CUDA_NOT_READY = 600
_TILES_PER_COPY = 64
_WATCH_SECONDS = 0.05
# A call that merely runs while the deadline passes is not stuck.
_STUCK_SECONDS = 1.0


class GpuError(Exception):
    pass


class _UniqueId(ctypes.Structure):
    _fields_ = (("internal", ctypes.c_ubyte * 128),)


class NcclBackend:
    """ncclAllReduce between two buffers on this rank's GPU, as in the first half of nccl-tests' table.

    `warn` gets each of NCCL's warnings as it is logged, also from another thread. An all-reduce that is unfinished at
    `deadline`, a value of time.monotonic(), raises GpuError. A call that is stuck inside NCCL cannot raise, so `warn`
    is told instead. Both texts start with UNFINISHED.
    """

    operation = "all-reduce"

    def __init__(
        self,
        world: World,
        max_bytes: int,
        folders: Sequence[str],
        warn: Callable[[str], None] = lambda text: None,
        deadline: float = math.inf,
    ) -> None:
        self._warn, self._deadline = warn, deadline
        self._log = DebugFile(warn)
        # The function of NCCL's that has not returned yet, and when it was called.
        self._inside: tuple[str, float] | None = None
        threading.Thread(target=self._watch, daemon=True).start()
        os.environ.update(NCCL_DEBUG="INFO", NCCL_DEBUG_SUBSYS="INIT,NET", NCCL_DEBUG_FILE=self._log.path)
        self._libcuda = ctypes.CDLL(find_library("libcuda.so.1", folders))
        self._libnccl = ctypes.CDLL(find_library("libnccl.so.2", folders))
        self._libnccl.ncclGetErrorString.restype = c_char_p
        self._open_device(int(os.environ.get("OMPI_COMM_WORLD_LOCAL_RANK", "0")))
        self._comm, identity = c_void_p(), _UniqueId()
        if world.rank == 0:
            self._nccl("ncclGetUniqueId", byref(identity))
        world.broadcast(ctypes.addressof(identity), ctypes.sizeof(identity))
        self._nccl("ncclCommInitRank", byref(self._comm), world.size, identity, world.rank)
        self._log.count_anew()
        free, total = c_size_t(), c_size_t()
        self._cuda("cuMemGetInfo_v2", byref(free), byref(total))
        # A third of the least free memory of any rank: two buffers of ours, and room for NCCL's.
        room = int(-world.largest(-free.value)) // 3
        self.max_bytes = min(max_bytes, 1 << max(4, room.bit_length() - 1))
        self._send, self._receive = c_uint64(), c_uint64()
        for buffer in (self._send, self._receive):
            self._cuda("cuMemAlloc_v2", byref(buffer), c_size_t(self.max_bytes))

    def _open_device(self, ordinal: int) -> None:
        device, context, self._stream = c_int(), c_void_p(), c_void_p()
        self._cuda("cuInit", 0)
        self._cuda("cuDeviceGet", byref(device), ordinal)
        self._cuda("cuDevicePrimaryCtxRetain", byref(context), device)
        self._cuda("cuCtxSetCurrent", context)
        self._cuda("cuStreamCreate", byref(self._stream), 1)

    def _watch(self) -> None:
        """Pass on warnings as they come, since the rank may hang in NCCL or be killed before it can report them."""
        told = False
        while True:
            time.sleep(_WATCH_SECONDS)
            self._log.pass_on_warnings()
            inside = self._inside
            if inside and not told and time.monotonic() > max(self._deadline, inside[1] + _STUCK_SECONDS):
                self._warn(f"{UNFINISHED}: {inside[0]} had not returned by the deadline")
                told = True

    def _failure(self, text: str) -> GpuError:
        return GpuError("; ".join([text, *self._log.pass_on_warnings()[:3]]))

    def _cuda_failure(self, name: str, status: int) -> GpuError:
        text = c_char_p()
        self._libcuda.cuGetErrorString(status, byref(text))
        return self._failure(f"{name}: CUDA error {status}, '{(text.value or b'unknown').decode()}'")

    def _nccl_failure(self, name: str, status: int) -> GpuError:
        return self._failure(f"{name}: {self._libnccl.ncclGetErrorString(status).decode()}")

    def _cuda(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._libcuda, name)(*arguments):
            raise self._cuda_failure(name, status)

    def _nccl(self, name: str, *arguments: Any) -> None:
        self._inside = (name, time.monotonic())
        status = getattr(self._libnccl, name)(*arguments)
        self._inside = None
        if status:
            raise self._nccl_failure(name, status)

    def _wait(self, size: int) -> None:
        """After a network error the stream never ends, and only ncclCommGetAsyncError tells why."""
        error = c_int()
        while (status := self._libcuda.cuStreamQuery(self._stream)) == _CUDA_NOT_READY:
            self._nccl("ncclCommGetAsyncError", self._comm, byref(error))
            if error.value:
                raise self._nccl_failure(f"the {self.operation} of {size} bytes", error.value)
            if time.monotonic() > self._deadline:
                raise self._failure(f"{UNFINISHED} the {self.operation} of {size} bytes by the deadline")
            # A sleep would be longer than a small all-reduce.
            os.sched_yield()
        if status:
            raise self._cuda_failure("cuStreamQuery", status)

    def _fill(self, offset: int, size: int, tile: bytes) -> None:
        start, done = self._send.value + offset, min(size, len(tile))
        self._cuda("cuMemcpyHtoD_v2", c_uint64(start), tile, c_size_t(done))
        while done < size:
            more = min(done, size - done)
            self._cuda("cuMemcpyDtoD_v2", c_uint64(start + done), c_uint64(start), c_size_t(more))
            done += more

    def _clear(self, size: int) -> None:
        self._cuda("cuMemsetD8_v2", self._receive, 0, c_size_t(size))
        self._cuda("cuCtxSynchronize")

    def load(self, size: int, tile: bytes) -> None:
        self._fill(0, size, tile)
        self._clear(size)

    def _enqueue(self, size: int) -> None:
        count = c_size_t(size // FLOAT)
        self._nccl("ncclAllReduce", self._send, self._receive, count, FLOAT32, SUM, self._comm, self._stream)

    def reduce(self, size: int, times: int) -> None:
        for _ in range(times):
            self._enqueue(size)
        self._wait(size)

    def wrong(self, size: int, tile: bytes, start: int = 0) -> int:
        piece = len(tile) * _TILES_PER_COPY
        _memory, address = host_buffer(min(size, piece))
        wrong = 0
        for offset in range(0, size, piece):
            length, source = min(piece, size - offset), c_uint64(self._receive.value + start + offset)
            self._cuda("cuMemcpyDtoH_v2", c_void_p(address), source, c_size_t(length))
            wrong += count_wrong(address, length, tile)
            if wrong >= MOST_COUNTED:
                return MOST_COUNTED
        return wrong

    def close(self) -> dict[str, Any]:
        version = c_int()
        self._nccl("ncclGetVersion", byref(version))
        self._nccl("ncclCommDestroy", self._comm)
        self._log.pass_on_warnings()
        major, rest = divmod(version.value, 10000 if version.value >= 10000 else 1000)
        log = self._log.text()
        network = network_used(log)
        channels = asdict(read_channels(log, network))
        return {"transport": network, "version": f"{major}.{rest // 100}.{rest % 100}", "channels": channels}
