"""The speed of copies between the host and each GPU, and between the GPUs. One at a time, since they share switches."""

from __future__ import annotations

import functools
import math
import random
import time
from collections.abc import Callable, Sequence
from ctypes import byref, c_int, c_size_t, c_uint64
from typing import Any

from .cuda import Gpu, are_equal

_LARGEST = 256 * 2**20
_TILE = 1_000_003
_TRIES = 5


def _gbs(gpu: Gpu, size: int, copy: Callable[[], None]) -> float:
    """The best of some tries."""
    shortest = math.inf
    for _ in range(_TRIES):
        start = time.perf_counter()
        copy()
        gpu.wait()
        shortest = min(shortest, time.perf_counter() - start)
    return float(f"{size / shortest / 1e9:.4g}")


def _connect(source: Gpu, target: Gpu) -> None:
    """Where that cannot be done, the driver copies through the host, as it would for a job."""
    for one, other in ((target, source), (source, target)):
        possible = c_int()
        one.use()
        one.call("cuDeviceCanAccessPeer", byref(possible), one.device, other.device)
        if possible.value:
            one.attempt("cuCtxEnablePeerAccess", other.context, 0)


def measure(gpus: Sequence[Gpu], seed: int, beat: Callable[..., None]) -> list[dict[str, Any]]:
    """For each GPU: the slower way between it and the host, its best way to a peer, and the peers that got garbage."""
    size = _LARGEST
    for gpu in gpus:
        gpu.use()
        size = min(size, gpu.memory()[1] // 4 // 4096 * 4096)
    content = (random.Random(seed).randbytes(_TILE) * (size // _TILE + 1))[:size]
    results: list[dict[str, Any]] = []
    places = []
    for gpu in gpus:
        gpu.use()
        sent, back, outbox, inbox = gpu.pinned(content), gpu.pinned(bytes(size)), gpu.allocate(size), gpu.allocate(size)
        there = _gbs(gpu, size, functools.partial(gpu.write, outbox, sent, size))
        home = _gbs(gpu, size, functools.partial(gpu.read, back, outbox, size))
        results.append({"host_gbs": min(there, home), "host_wrong": not are_equal(sent, back, size)})
        places.append((sent, back, outbox, inbox))
        beat()
    sound = [at for at, result in enumerate(results) if not result["host_wrong"]]
    for at in sound:
        source, (sent, _, outbox, _), speeds, garbled = gpus[at], places[at], [], []
        for to in (to for to in sound if to != at):
            target, (_, back, _, inbox) = gpus[to], places[to]
            target.use()
            target.call("cuMemsetD8_v2", c_uint64(inbox), 0, c_size_t(size))
            target.wait()
            _connect(source, target)
            ends = (c_uint64(inbox), target.context, c_uint64(outbox), source.context, c_size_t(size))
            speeds.append(_gbs(source, size, functools.partial(source.call, "cuMemcpyPeer", *ends)))
            target.use()
            target.wait()
            target.read(back, inbox, size)
            if not are_equal(sent, back, size):
                garbled.append(to)
            beat()
        results[at].update(peer_gbs=max(speeds, default=None), garbled=garbled)
    return results
