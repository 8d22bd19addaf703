"""DeepSpeed's engine with ZeRO stage 1."""

import os

import deepspeed
import torch
from common import digest, tell

torch.manual_seed(int(os.environ["RANK"]))
model = torch.nn.Linear(8, 6)
before = digest(model.parameters())
config = {"train_micro_batch_size_per_gpu": 4, "zero_optimization": {"stage": 1}}
engine, *_ = deepspeed.initialize(model=model, optimizer=torch.optim.Adam(model.parameters(), 0.01), config=config)
for _ in range(4):
    inputs = torch.randn(4, 8)
    engine.backward(torch.nn.functional.mse_loss(engine(inputs), inputs[:, :6]))
    engine.step()
tell(model.parameters(), before)
