"""The burn-in of one GPU: matrix products whose every element is known.

The inputs are small integers, so FP32 holds all sums exactly, in whatever order they are made. The rows repeat with one
prime period and the columns with another, so the host needs few dot products for the whole answer. A batch of products
is added up in one matrix. Taking as many answers away must leave zeros, and so one look checks them all.
"""

from __future__ import annotations

import operator
import random
import statistics
import struct
import time
from array import array
from collections.abc import Callable
from typing import Any

from .cublas import Cublas, candidates
from .cuda import Gpu, UnableError

_LARGEST_SIDE, _SMALLEST_SIDE = 8192, 64
_ROW_PERIOD, _COLUMN_PERIOD = 31, 37
_LARGEST_INPUT = 31
# Half of what FP32 holds exactly, since tensor cores may align their sums with a bit less.
_LARGEST_SUM = 2**23
_BATCH_SECONDS = 0.25


def side_for(memory: int) -> int:
    """By all of the GPU's memory, so that like GPUs get the same product. The matrices take a quarter at most."""
    side = _LARGEST_SIDE
    while side > _SMALLEST_SIDE and 16 * side**2 > memory // 4:
        side //= 2
    return side


class Product:
    def __init__(self, gpu: Gpu, seed: int) -> None:
        side = self.side = side_for(gpu.memory()[1])
        # The sums are twice as long as the matrices are wide, so that adding to C costs little beside them.
        depth = self.depth = 2 * side
        chance, values = random.Random(seed), range(-_LARGEST_INPUT, _LARGEST_INPUT + 1)
        rows, columns = ([chance.choices(values, k=depth) for _ in range(n)] for n in (_ROW_PERIOD, _COLUMN_PERIOD))
        sums = [[sum(map(operator.mul, row, column)) for row in rows] for column in columns]
        self.most_at_once = max(1, _LARGEST_SUM // max(abs(one) for own in sums for one in own))
        self.a, self.b = (
            gpu.tiled(2 * side * depth, b"".join(struct.pack(f"{depth}e", *vector) for vector in vectors))
            for vectors in (rows, columns)
        )
        answer = b"".join(array("f", (own * (side // _ROW_PERIOD + 1))[:side]).tobytes() for own in sums)
        self._answer, self._result = gpu.tiled(4 * side**2, answer), gpu.allocate(4 * side**2)

    @property
    def operations(self) -> int:
        return 2 * self.side**2 * self.depth

    def miss(self, cublas: Cublas, times: int, due: int | None = None) -> float:
        """By how much the sum of so many products misses that of `due` answers, which by default are as many."""
        for at in range(times):
            cublas.multiply(self.a, self.b, self._result, self.side, self.depth, add=at > 0)
        cublas.add(-(times if due is None else due), self._answer, self._result, self.side**2)
        return cublas.magnitude(self._result, self.side**2)


def working_cublas(gpu: Gpu, product: Product) -> Cublas:
    reason = "no cuBLAS was found, in a toolkit or in a framework's wheels"
    for path in candidates():
        try:
            cublas = Cublas(gpu, path)
            # The check must be able to fail.
            if product.miss(cublas, 1, due=0) == 0:
                raise UnableError("cuBLAS gave only zeros")
        except OSError:
            continue
        except UnableError as error:
            reason = f"{path} does not serve this GPU: {error}"
            continue
        cublas.has_worked = True
        return cublas
    raise UnableError(reason)


def burn(gpu: Gpu, seconds: float, seed: int, beat: Callable[..., None]) -> dict[str, Any]:
    """The rate is the median of the batches after the first third, by when the GPU is warm."""
    product = Product(gpu, seed)
    cublas = working_cublas(gpu, product)
    rates: list[float] = []
    times, products, wrong, start = 1, 0, 0, time.monotonic()
    while (began := time.monotonic()) < start + seconds or not rates:
        wrong += product.miss(cublas, times) != 0
        took = time.monotonic() - began
        rates.append(times * product.operations / took / 1e12)
        products += times
        times = max(1, min(product.most_at_once, int(times * _BATCH_SECONDS / took)))
        beat(tflops=rates[-1], wrong=wrong)
    return {
        "tflops": float(f"{statistics.median(rates[len(rates) // 3 :]):.4g}"),
        "products": products,
        "checks": len(rates),
        "wrong": wrong,
        "product": f"{product.side}x{product.side}x{product.depth} FP16, cuBLAS {cublas.version}",
    }
