"""The numbers that ranks sum, and the check of the result. They differ by rank, by position and by round."""

from __future__ import annotations

import ctypes
from array import array

FLOAT = 4
# Counting all of a wrong buffer of gigabytes would take minutes, and so pass for a hang.
MOST_COUNTED = 100_000
_TILE_PERIODS = 256
_SMALL_PIECE = 256


def period(world: int) -> int:
    """A prime, so that a chunk that lands in the wrong place shows, and small enough for exact sums in float32."""
    return 1021 if world <= 8192 else 127


def _tile(values: list[int]) -> bytes:
    return array("f", values).tobytes() * _TILE_PERIODS


def inputs(rank: int, world: int, salt: int) -> bytes:
    """The tile that a rank's input buffer is filled with."""
    size = period(world)
    return _tile([(at + salt) % size + rank % size + 1 for at in range(size)])


def sums(world: int, salt: int) -> bytes:
    """The tile that a correct result is filled with."""
    size = period(world)
    of_ranks = sum(rank % size + 1 for rank in range(world))
    return _tile([world * ((at + salt) % size) + of_ranks for at in range(size)])


def fill(address: int, size: int, tile: bytes) -> None:
    for offset in range(0, size, len(tile)):
        ctypes.memmove(address + offset, tile, min(len(tile), size - offset))


def _differing(got: bytes, expected: bytes) -> int:
    """Comparing bytes is fast and comparing elements is slow, so halve the range down to the pieces that differ."""
    if got == expected:
        return 0
    if len(got) <= _SMALL_PIECE:
        return sum(map(int.__ne__, memoryview(got).cast("I"), memoryview(expected).cast("I")))
    half = len(got) // FLOAT // 2 * FLOAT
    return _differing(got[:half], expected[:half]) + _differing(got[half:], expected[half:])


def count_wrong(address: int, size: int, tile: bytes) -> int:
    """The number of elements that differ from the repeated tile, bit for bit, up to MOST_COUNTED."""
    wrong = 0
    for offset in range(0, size, len(tile)):
        got = ctypes.string_at(address + offset, min(len(tile), size - offset))
        wrong += _differing(got, tile[: len(got)])
        if wrong >= MOST_COUNTED:
            return MOST_COUNTED
    return wrong
