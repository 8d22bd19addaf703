"""The test of one GPU's memory: random bits, and then their opposites, are written to all of it and read back."""

from __future__ import annotations

import ctypes
import random
from collections.abc import Callable
from typing import Any

from .cuda import Gpu, UnableError, are_equal

_LARGEST_BLOCK, _FEWEST_BLOCKS = 64 * 2**20, 16
# The driver and a desktop need the rest. Memory that is also the host's must not run out.
_SHARE, _SHARE_OF_HOST = 0.95, 0.5
# Each block's content starts this much further on in the pattern, so that two addresses with one cell show.
_SHIFT = 64
_OPPOSITE = bytes(255 - value for value in range(256))


def _blocks(gpu: Gpu, size: int, count: int) -> list[int]:
    found: list[int] = []
    while len(found) < count:
        try:
            found.append(gpu.allocate(size))
        except UnableError:
            if 2 * len(found) < count:
                raise
            break
    return found


def _wrong_bits(got: int, due: int, size: int) -> int:
    one, other = (int.from_bytes(ctypes.string_at(address, size), "little") for address in (got, due))
    return bin(one ^ other).count("1")


def _first_wrong_page(got: int, due: int, size: int) -> tuple[int, int]:
    """Its offset, and the wrong bits in it."""
    pages = ((at, min(4096, size - at)) for at in range(0, size, 4096))
    at, length = next((at, length) for at, length in pages if not are_equal(got + at, due + at, length))
    return at, _wrong_bits(got + at, due + at, length)


def examine(gpu: Gpu, seed: int, beat: Callable[..., None]) -> dict[str, Any]:
    room = int(gpu.memory()[0] * (_SHARE_OF_HOST if gpu.shares_host_memory() else _SHARE))
    size = min(_LARGEST_BLOCK, room // _FEWEST_BLOCKS // _SHIFT * _SHIFT)
    if not size:
        raise UnableError("it has no free memory")
    pattern = random.Random(seed).randbytes(size + _SHIFT * (room // size))
    back, sources = gpu.pinned(bytes(size)), [gpu.pinned(one) for one in (pattern, pattern.translate(_OPPOSITE))]
    blocks = _blocks(gpu, size, room // size)
    wrong, first = set(), ""
    for source in sources:
        for number, block in enumerate(blocks):
            gpu.write(block, source + _SHIFT * number, size)
            beat()
        for number, block in enumerate(blocks):
            gpu.read(back, block, size)
            if not are_equal(back, source + _SHIFT * number, size):
                wrong.add(number)
                if not first:
                    at, bits = _first_wrong_page(back, source + _SHIFT * number, size)
                    first = f"{bits} bit{'s' if bits > 1 else ''} in the page at {block + at:#x}"
            beat()
    return {"bytes": size * len(blocks), "blocks": len(blocks), "wrong": len(wrong), "first_wrong": first}
