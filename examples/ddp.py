"""ringup run python /opt/ringup/examples/ddp.py

Train a small classifier on synthetic data with plain DistributedDataParallel: over NCCL with GPUs, and Gloo without.
It needs RANK, WORLD_SIZE, LOCAL_RANK, MASTER_ADDR and MASTER_PORT, so torchrun can start it too.
"""

import gc
import hashlib
import os
import socket
import sys

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

SAMPLES, FEATURES, CLASSES = 4096, 32, 4
BATCH_SIZE, EPOCHS = 64, 5


def synthetic_data() -> TensorDataset:
    """The same on every rank. The sampler gives each its own share."""
    inputs = torch.randn(SAMPLES, FEATURES, generator=torch.Generator().manual_seed(0))
    return TensorDataset(inputs, inputs[:, :CLASSES].argmax(dim=1))


def train(device: torch.device) -> tuple[float, str]:
    """Return this rank's last loss, and a digest of the weights, which is the same on all ranks."""
    data = synthetic_data()
    sampler = DistributedSampler(data)
    loader = DataLoader(data, batch_size=BATCH_SIZE, sampler=sampler)
    layers = torch.nn.Sequential(torch.nn.Linear(FEATURES, 64), torch.nn.ReLU(), torch.nn.Linear(64, CLASSES))
    model = DistributedDataParallel(layers.to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.25)
    for epoch in range(EPOCHS):
        # Otherwise every epoch has the same order.
        sampler.set_epoch(epoch)
        for inputs, labels in loader:
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(inputs.to(device)), labels.to(device))
            loss.backward()
            optimizer.step()
    weights = torch.nn.utils.parameters_to_vector(model.parameters()).tolist()
    return loss.item(), hashlib.sha256(repr(weights).encode()).hexdigest()[:8]


def main() -> None:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    # The model is too small to gain from threads, and the ranks on a node share its cores.
    torch.set_num_threads(1)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    rank, size = dist.get_rank(), dist.get_world_size()
    loss, digest = train(device)
    # While the model holds the group, Gloo's threads outlive it, and may abort the process as it exits.
    gc.collect()
    dist.destroy_process_group()
    # One write, so that the ranks' lines do not run into each other.
    sys.stdout.write(f"rank {rank} of {size} on {socket.gethostname()}: loss {loss:.3f}, weights {digest}\n")


if __name__ == "__main__":
    main()
