"""Finding a cuBLAS that suits the GPU and its driver, and the three calls of the burn-in."""

from __future__ import annotations

import ctypes
import glob
from collections.abc import Iterator
from ctypes import byref, c_float, c_int, c_uint64, c_void_p
from typing import Any

from ...._launch.rank.wheels import wheel_folders
from .cuda import FailedError, Gpu, UnableError

_NAMES = ("libcublas.so.13", "libcublas.so.12", "libcublas.so.11")
_AS_IT_IS, _TRANSPOSED = 0, 1
_FLOAT32, _FLOAT16 = 0, 2
_COMPUTE_32F, _ANY_ALGORITHM = 68, -1


def candidates() -> Iterator[str]:
    """Those that the loader knows, then the toolkits', then the wheels'."""
    yield from _NAMES
    for folder in (*sorted(glob.glob("/usr/local/cuda*/lib64"), reverse=True), *wheel_folders()):
        yield from sorted(glob.glob(f"{glob.escape(folder)}/libcublas.so.1[0-9]"), reverse=True)


class Cublas:
    """It raises OSError for a library that does not load, and UnableError for one that cannot serve this GPU."""

    def __init__(self, gpu: Gpu, path: str) -> None:
        self._gpu, self._library, self._handle = gpu, ctypes.CDLL(path), c_void_p()
        # Set once a product has run. Before that, an error may only mean that this build lacks the GPU's kernels.
        self.has_worked = False
        self._check("cublasCreate_v2", self._library.cublasCreate_v2(byref(self._handle)))
        version = c_int()
        self._call("cublasGetVersion_v2", byref(version))
        major, rest = divmod(version.value, 10000)
        self.version = f"{major}.{rest // 100}.{rest % 100}"

    def _check(self, name: str, status: int) -> None:
        if status:
            # cuBLAS has few words for what went wrong. The driver may have better ones.
            self._gpu.wait()
            raise (FailedError if self.has_worked else UnableError)(f"{name}: cuBLAS status {status}")

    def _call(self, name: str, *arguments: Any) -> None:
        self._check(name, getattr(self._library, name)(self._handle, *arguments))

    def multiply(self, a: int, b: int, c: int, side: int, depth: int, add: bool) -> None:
        """C is, or grows by, the products of `side` FP16 vectors in A with as many in B. It is FP32."""
        self._call(
            "cublasGemmEx",
            *(_TRANSPOSED, _AS_IT_IS, side, side, depth),
            *(byref(c_float(1)), c_uint64(a), _FLOAT16, depth, c_uint64(b), _FLOAT16, depth),
            *(byref(c_float(add)), c_uint64(c), _FLOAT32, side),
            *(_COMPUTE_32F, _ANY_ALGORITHM),
        )

    def add(self, factor: float, source: int, target: int, count: int) -> None:
        self._call("cublasSaxpy_v2", count, byref(c_float(factor)), c_uint64(source), 1, c_uint64(target), 1)

    def magnitude(self, address: int, count: int) -> float:
        """The sum of the absolute values. It waits for all earlier work."""
        result = c_float()
        self._call("cublasSasum_v2", count, c_uint64(address), 1, byref(result))
        return result.value
