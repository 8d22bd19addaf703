"""The program that each rank of the training benchmark runs, under PyTorch, on synthetic images."""

from __future__ import annotations

import importlib
import os
import socket
import time
from typing import Any

from .sweep import arm_deadline, say

_WARM_UP = 5
_RESNET_101 = ((64, 3), (128, 4), (256, 23), (512, 3))


def resnet101(nn: Any) -> Any:
    def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> list[Any]:
        return [nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)]

    class Bottleneck(nn.Module):  # type: ignore[misc]
        def __init__(self, inputs: int, width: int, stride: int) -> None:
            super().__init__()
            layers = [*convolution(inputs, width, 1), nn.ReLU(), *convolution(width, width, 3, stride), nn.ReLU()]
            self.main = nn.Sequential(*layers, *convolution(width, 4 * width, 1))
            if inputs == 4 * width:
                self.skip = nn.Sequential()
            else:
                self.skip = nn.Sequential(*convolution(inputs, 4 * width, 1, stride))

        def forward(self, images: Any) -> Any:
            return (self.main(images) + self.skip(images)).relu()

    layers, inputs = [*convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
    for width, blocks in _RESNET_101:
        for block in range(blocks):
            layers.append(Bottleneck(inputs, width, 2 if block == 0 and width > 64 else 1))
            inputs = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, 1000))


def small_model(nn: Any) -> Any:
    layers = [nn.Conv2d(3, 32, 3, 2), nn.ReLU(), nn.Conv2d(32, 64, 3, 2), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 1000))


def _join(model: Any, optimizer: Any) -> Any:
    hvd = importlib.import_module("horovod.torch")
    hvd.init()
    hvd.broadcast_parameters(model.state_dict(), root_rank=0)
    return hvd.DistributedOptimizer(optimizer, model.named_parameters())


def main(gpus: bool, horovod: bool, steps: int, seconds: int) -> None:
    arm_deadline(seconds)
    torch, rank = importlib.import_module("torch"), int(os.environ["OMPI_COMM_WORLD_RANK"])
    device = f"cuda:{os.environ['OMPI_COMM_WORLD_LOCAL_RANK']}" if gpus else "cpu"
    if gpus:
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    else:
        # One thread however many ranks share the node, so that the scaling efficiency compares like with like.
        torch.set_num_threads(1)
    model = (resnet101 if gpus else small_model)(torch.nn).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    if horovod:
        optimizer = _join(model, optimizer)
    batch, side = 32, 224 if gpus else 64
    stored = torch.randint(256, (batch, 3, side, side), dtype=torch.uint8, pin_memory=gpus)
    labels = torch.randint(1000, (batch,), device=device)

    def now() -> float:
        if gpus:
            # Only this stream: Horovod's all-reduces run on their own, and go on meanwhile.
            torch.cuda.current_stream().synchronize()
        return time.perf_counter()

    parts = []
    for _ in range(_WARM_UP + steps):
        start = now()
        images = stored.to(device).float().div_(255)
        loaded = now()
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        computed = now()
        optimizer.step()
        parts.append((loaded - start, computed - loaded, now() - computed))
    waits = dict(zip(("input_s", "compute_s", "sync_s"), (sum(part) / steps for part in zip(*parts[_WARM_UP:]))))
    say("trained", rank=rank, host=socket.gethostname(), batch=batch, **waits)
