"""One GPU through the CUDA driver's own library."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

# An uncorrectable ECC or NVLink error, a contained one, an exception in a kernel, and a GPU that is gone.
_OF_HARDWARE = (214, 220, 226, 700, 702, 714, 715, 716, 718, 719, 999)
_INTEGRATED = 18


class UnableError(Exception):
    """The test cannot run here, which says nothing against the GPU."""


class FailedError(Exception):
    """The GPU failed under the test."""


class Gpu:
    def __init__(self, ordinal: int) -> None:
        try:
            self._library = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise UnableError(str(error)) from None
        self.device, self.context = c_int(), c_void_p()
        # A fault here may be another GPU's, or that of the driver's set-up.
        if status := self.attempt("cuInit", 0):
            raise UnableError(self._words("cuInit", status))
        self.call("cuDeviceGet", byref(self.device), ordinal)
        self.call("cuDevicePrimaryCtxRetain", byref(self.context), self.device)
        self.use()

    def _words(self, name: str, status: int) -> str:
        text = c_char_p()
        self._library.cuGetErrorString(status, byref(text))
        return f"{name}: CUDA error {status}, '{(text.value or b'unknown').decode()}'"

    def attempt(self, name: str, *arguments: Any) -> int:
        return int(getattr(self._library, name)(*arguments))

    def call(self, name: str, *arguments: Any) -> None:
        if status := self.attempt(name, *arguments):
            raise (FailedError if status in _OF_HARDWARE else UnableError)(self._words(name, status))

    def use(self) -> None:
        """Make it the GPU that the next calls are for."""
        self.call("cuCtxSetCurrent", self.context)

    def wait(self) -> None:
        self.call("cuCtxSynchronize")

    def memory(self) -> tuple[int, int]:
        """The free bytes, and all."""
        free, total = c_size_t(), c_size_t()
        self.call("cuMemGetInfo_v2", byref(free), byref(total))
        return free.value, total.value

    def shares_host_memory(self) -> bool:
        value = c_int()
        self.call("cuDeviceGetAttribute", byref(value), _INTEGRATED, self.device)
        return bool(value.value)

    def allocate(self, size: int) -> int:
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(size))
        return address.value

    def pinned(self, content: bytes) -> int:
        """Host memory with that content, which the GPU reaches at full speed."""
        address = c_void_p()
        self.call("cuMemAllocHost_v2", byref(address), c_size_t(len(content)))
        ctypes.memmove(address, content, len(content))
        return int(address.value or 0)

    def write(self, target: int, source: int | bytes, size: int) -> None:
        pointer = c_void_p(source) if isinstance(source, int) else source
        self.call("cuMemcpyHtoD_v2", c_uint64(target), pointer, c_size_t(size))

    def read(self, target: int, source: int, size: int) -> None:
        self.call("cuMemcpyDtoH_v2", c_void_p(target), c_uint64(source), c_size_t(size))

    def tiled(self, size: int, tile: bytes) -> int:
        """A new buffer that repeats the tile."""
        address, done = self.allocate(size), min(size, len(tile))
        self.write(address, tile, done)
        while done < size:
            more = min(done, size - done)
            self.call("cuMemcpyDtoD_v2", c_uint64(address + done), c_uint64(address), c_size_t(more))
            done += more
        return address


def are_equal(one: int, other: int, size: int) -> bool:
    """Two places in host memory."""
    return not ctypes.CDLL(None).memcmp(c_void_p(one), c_void_p(other), c_size_t(size))
