"""Horovod under PyTorch and TensorFlow, for the smoke test. Only a framework's own Python can run this."""

from __future__ import annotations

import ctypes
import hashlib
import importlib
from typing import Any

from .pattern import FLOAT, count_wrong, fill

STEPS = 5


def _digest(arrays: list[Any]) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


class _Horovod:
    """It implements both of the sweep's protocols, Group and Backend."""

    def __init__(self, module: str, max_bytes: int) -> None:
        self.hvd = importlib.import_module(module)
        self.hvd.init()
        self.numpy = importlib.import_module("numpy")
        self.rank, self.size, self.max_bytes = self.hvd.rank(), self.hvd.size(), max_bytes
        self.result: Any = None

    def to_device(self, array: Any) -> Any:
        raise NotImplementedError

    def to_host(self, tensor: Any) -> Any:
        raise NotImplementedError

    def barrier(self) -> None:
        self.largest(0)

    def largest(self, value: float) -> float:
        return float(
            self.to_host(self.hvd.allreduce(self.to_device(self.numpy.array([float(value)])), op=self.hvd.Max))[0]
        )

    def load(self, size: int, tile: bytes) -> None:
        array = self.numpy.empty(size // FLOAT, "float32")
        fill(array.ctypes.data, size, tile)
        self.tensor = self.to_device(array)

    def reduce(self, size: int, times: int) -> None:
        for _ in range(times):
            self.result = self.hvd.allreduce(self.tensor, op=self.hvd.Sum)
        # A GPU may still be at work until something is read back.
        self.to_host(self.result[:1])

    def wrong(self, size: int, tile: bytes) -> int:
        array = self.to_host(self.result)
        return count_wrong(array.ctypes.data_as(ctypes.c_void_p).value, size, tile)


class Pytorch(_Horovod):
    def __init__(self, max_bytes: int, gpus: bool) -> None:
        super().__init__("horovod.torch", max_bytes)
        self.torch = importlib.import_module("torch")
        self.device = f"cuda:{self.hvd.local_rank()}" if gpus else "cpu"
        if gpus:
            self.torch.cuda.set_device(self.device)

    def to_device(self, array: Any) -> Any:
        return self.torch.from_numpy(array).to(self.device)

    def to_host(self, tensor: Any) -> Any:
        return tensor.detach().cpu().numpy()

    def close(self) -> dict[str, Any]:
        """Train a few steps. Each rank has its own weights and data, so they end up equal only if Horovod works."""
        torch, nn = self.torch, self.torch.nn
        torch.manual_seed(self.rank)
        model = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 4)).to(self.device)
        self.hvd.broadcast_parameters(model.state_dict(), root_rank=0)
        optimizer = self.hvd.DistributedOptimizer(torch.optim.SGD(model.parameters(), lr=0.1), model.named_parameters())
        before = _digest([self.to_host(one) for one in model.parameters()])
        for _ in range(STEPS):
            inputs = torch.randn(16, 32, device=self.device)
            optimizer.zero_grad()
            nn.functional.mse_loss(model(inputs), inputs[:, :4]).backward()
            optimizer.step()
        weights = [self.to_host(one) for one in model.parameters()]
        learned = _digest(weights) != before and all(self.numpy.isfinite(one).all() for one in weights)
        return {"weights": _digest(weights), "learned": bool(learned), "version": str(torch.__version__)}


class Tensorflow(_Horovod):
    def __init__(self, max_bytes: int, gpus: bool) -> None:
        super().__init__("horovod.tensorflow", max_bytes)
        self.tf = importlib.import_module("tensorflow")
        found = self.tf.config.list_physical_devices("GPU")
        self.tf.config.set_visible_devices([found[self.hvd.local_rank()]] if gpus else [], "GPU")

    def to_device(self, array: Any) -> Any:
        return self.tf.identity(array)

    def to_host(self, tensor: Any) -> Any:
        return tensor.numpy()

    def close(self) -> dict[str, Any]:
        """Train a few steps with `fit`, where an incompatible Keras skips the all-reduce without an error."""
        keras, hvd = self.tf.keras, importlib.import_module("horovod.tensorflow.keras")
        self.tf.random.set_seed(self.rank)
        model = keras.Sequential([keras.layers.Dense(64, "relu", input_shape=(32,)), keras.layers.Dense(4)])
        model.compile(hvd.DistributedOptimizer(keras.optimizers.legacy.SGD(0.1)), "mse")
        self.hvd.broadcast_variables(model.variables, root_rank=0)
        before = _digest(model.get_weights())
        inputs = self.numpy.random.default_rng(self.rank).standard_normal((16 * STEPS, 32), "float32")
        model.fit(inputs, inputs[:, :4], batch_size=16, verbose=0)
        weights = model.get_weights()
        learned = _digest(weights) != before and all(self.numpy.isfinite(one).all() for one in weights)
        return {"weights": _digest(weights), "learned": bool(learned), "version": self.tf.__version__}
