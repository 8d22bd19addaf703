"""What each program says at its end. Some of these libraries train alone in silence, which this line would show."""

import hashlib
import os
import socket

import torch
import torch.distributed as dist


def rows(count=96):
    inputs = torch.randn(count, 8, generator=torch.Generator().manual_seed(0))
    return torch.utils.data.TensorDataset(inputs, inputs[:, :2])


def digest(tensors):
    return hashlib.sha256(b"".join(one.detach().float().numpy().tobytes() for one in tensors)).hexdigest()[:8]


def tell(tensors, before):
    weights = digest(tensors)
    assert weights != before, "Training changed nothing."
    print(
        f"\nrank {dist.get_rank()} of {dist.get_world_size()} on {socket.gethostname()}: weights {weights}", flush=True
    )
    dist.barrier()
    # Gloo's threads now and then abort a process that shuts down while a library still holds the group.
    os._exit(0)
