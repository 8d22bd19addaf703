"""endless.py [FAULT]: DDP with data loaders, until it is stopped or rank 2 meets the fault."""

import atexit
import itertools
import os
import signal
import sys
import time

import torch
import torch.distributed as dist
from common import rows

fault = "".join(sys.argv[1:])
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 2))
loader = torch.utils.data.DataLoader(rows(), batch_size=8, num_workers=2, persistent_workers=True)
for step, (inputs, targets) in enumerate(batch for _ in itertools.count() for batch in loader):
    torch.nn.functional.mse_loss(model(inputs), targets).backward()
    time.sleep(0.1)
    if step == 2:
        print("training")
    if step == 4 and dist.get_rank() == 2:
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "slow-exit":
            # Its peers lose it, and exit, well before it does.
            del model
            dist.destroy_process_group()
            atexit.register(time.sleep, 4)
        if fault == "leave":
            os._exit(0)
        if fault:
            raise ValueError("row 17 is damaged")
