"""Plain torch.distributed, for the smoke test. Only PyTorch's own Python can run this."""

from __future__ import annotations

import ctypes
import hashlib
import importlib
import os
import socket
import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from .frameworks import STEPS
from .interfaces import local_addresses, own_address
from .libmpi import World
from .pattern import FLOAT, count_wrong, fill

_ENDPOINT_BYTES = 64
# A power of two makes the update exact, so CPUs with and without fused multiply-add reach the same weights.
_LEARNING_RATE = 0.125


def _broadcast_text(world: World, text: str) -> str:
    """Rank 0's text, on every rank."""
    buffer = ctypes.create_string_buffer(text.encode(), _ENDPOINT_BYTES)
    world.broadcast(ctypes.addressof(buffer), _ENDPOINT_BYTES)
    return buffer.value.decode()


def rendezvous(dist: Any, world: World, addresses: Mapping[str, str], timeout: timedelta) -> Any:
    """The store through which the ranks find each other. `addresses` go by short host names, in lower case.

    Rank 0 lets the kernel pick the port, so that runs can overlap, and tells the others through MPI.
    """
    known = addresses.get(socket.gethostname().split(".")[0].lower())
    if world.rank == 0:
        address = own_address(known, (one for one in addresses.values() if one != known))
        store = dist.TCPStore(address, 0, world.size, is_master=True, timeout=timeout, wait_for_workers=False)
        _broadcast_text(world, f"{address} {store.port}")
    else:
        first, port = _broadcast_text(world, "").split()
        address = own_address(known, [first])
        store = dist.TCPStore(first, int(port), world.size, is_master=False, timeout=timeout)
    # Without it Gloo announces the address of the host's name. A scheduler's job, for one, does not have it.
    if not os.environ.get("GLOO_SOCKET_IFNAME") and (interface := local_addresses().get(address)):
        os.environ["GLOO_SOCKET_IFNAME"] = interface
    return store


def _digest(model: Any) -> str:
    """Through ctypes, since PyTorch may be installed without NumPy."""
    tensors = [one.detach().cpu().contiguous() for one in model.parameters()]
    data = b"".join(ctypes.string_at(one.data_ptr(), one.numel() * FLOAT) for one in tensors)
    return hashlib.sha256(data).hexdigest()[:16]


class TorchDistributed:
    """It implements both of the sweep's protocols, Group and Backend. `library` is `gloo` or `nccl`."""

    rank: int
    size: int

    def __init__(self, library: str, max_bytes: int) -> None:
        self._library, self.max_bytes = library, max_bytes
        # By default a watchdog aborts the rank that waits for a lost peer, and mpirun then names the survivor's host.
        os.environ.update(TORCH_NCCL_BLOCKING_WAIT="1", TORCH_NCCL_ASYNC_ERROR_HANDLING="0")
        self._torch = importlib.import_module("torch")
        self._dist = importlib.import_module("torch.distributed")
        # Otherwise each rank on a node takes all of its cores.
        self._torch.set_num_threads(1)
        self._device = "cpu"
        if library == "nccl":
            self._device = f"cuda:{os.environ.get('OMPI_COMM_WORLD_LOCAL_RANK', '0')}"
            self._torch.cuda.set_device(self._device)

    def join(self, world: World, addresses: Mapping[str, str], give_up: float) -> None:
        """`give_up` is a value of time.monotonic()."""
        self._world, self.rank, self.size = world, world.rank, world.size
        # The sweep starts no size that would take over half of the time left, so a longer wait is a hang.
        timeout = timedelta(seconds=max(1.0, (give_up - time.monotonic()) / 2))
        store = rendezvous(self._dist, world, addresses, timeout)
        self._dist.init_process_group(self._library, store=store, rank=self.rank, world_size=self.size, timeout=timeout)

    def barrier(self) -> None:
        self.largest(0)

    def largest(self, value: float) -> float:
        tensor = self._torch.tensor([value], dtype=self._torch.float64, device=self._device)
        self._dist.all_reduce(tensor, op=self._dist.ReduceOp.MAX)
        return float(tensor.item())

    def load(self, size: int, tile: bytes) -> None:
        tensor = self._torch.empty(size // FLOAT, dtype=self._torch.float32)
        fill(tensor.data_ptr(), size, tile)
        self._tensor = tensor.to(self._device)

    def reduce(self, size: int, times: int) -> None:
        for _ in range(times):
            self._dist.all_reduce(self._tensor, op=self._dist.ReduceOp.SUM)
        # A GPU may still be at work until something is read back.
        self._tensor[0].item()

    def wrong(self, size: int, tile: bytes) -> int:
        result = self._tensor.cpu()
        return count_wrong(result.data_ptr(), size, tile)

    def _train(self) -> dict[str, Any]:
        """Each rank has its own weights and data, so they end up equal only if DistributedDataParallel works."""
        torch, nn = self._torch, self._torch.nn
        torch.manual_seed(self.rank)
        layers = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 4)).to(self._device)
        model = nn.parallel.DistributedDataParallel(layers)
        optimizer = torch.optim.SGD(model.parameters(), lr=_LEARNING_RATE)
        before = _digest(model)
        for _ in range(STEPS):
            inputs = torch.randn(16, 32, device=self._device)
            optimizer.zero_grad()
            nn.functional.mse_loss(model(inputs), inputs[:, :4]).backward()
            optimizer.step()
        weights = _digest(model)
        learned = weights != before and all(bool(torch.isfinite(one).all()) for one in model.parameters())
        return {"weights": weights, "learned": learned, "version": str(torch.__version__)}

    def close(self) -> dict[str, Any]:
        trained = self._train()
        # No rank may close its connections while another still reads from them.
        self._world.barrier()
        self._dist.destroy_process_group()
        return trained
