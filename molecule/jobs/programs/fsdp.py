"""fsdp.py STEPS [FOLDER]: train up to that step. With a folder, resume from it if it is there, and save to it."""

import os
import sys

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
from common import digest, tell
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

steps, folder = int(sys.argv[1]), "".join(sys.argv[2:])
dist.init_process_group("gloo")
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(8, 48), torch.nn.ReLU(), torch.nn.Linear(48, 6))
before = digest(model.parameters())
fully_shard(model, mesh=init_device_mesh("cpu", (dist.get_world_size(),)))
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


def state(step):
    weights, momentum = get_state_dict(model, optimizer)
    return {"model": weights, "optimizer": momentum, "step": torch.tensor(step)}


first = 0
if os.path.isdir(folder):
    saved = state(0)
    checkpoint.load(saved, checkpoint_id=folder)
    set_state_dict(model, optimizer, model_state_dict=saved["model"], optim_state_dict=saved["optimizer"])
    first = int(saved["step"])
    print(f"resumed at step {first}")
for step in range(first, steps):
    inputs = torch.randn(4, 8, generator=torch.Generator().manual_seed(100 * step + dist.get_rank()))
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(inputs), inputs[:, :6]).backward()
    optimizer.step()
if folder:
    checkpoint.save(state(steps), checkpoint_id=folder)
tell([one.full_tensor() for one in model.parameters()], before)
