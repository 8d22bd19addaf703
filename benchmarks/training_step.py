"""A DDP step under `ringup run`, against one under a torchrun that is started by hand on each of three lab nodes.

python benchmarks/training_step.py [--runs N]
"""

from __future__ import annotations

import argparse
import re
import shlex
import statistics

from labs import lab

_PROGRAM = """
import os, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(4))))
inputs = torch.randn(1024, 256)
for step in range(120):
    if step == 20:
        start = time.perf_counter()
    model(inputs).square().mean().backward()
    if dist.get_rank() == 0:
        print("step", step, flush=True)
if dist.get_rank() == 0:
    print("ms", (time.perf_counter() - start) * 10, "with", dist.get_world_size(), flush=True)
dist.barrier()
# Gloo's threads now and then abort a process that shuts down while the model holds the group.
os._exit(0)
"""
_TORCHRUN = "torchrun --nnodes 3 --node-rank $n --master-addr 10.213.5.11 --master-port 29500 /tmp/step.py"
WAYS = {
    "torchrun by hand": f"for n in 0 1 2; do ssh -n node$((n + 1)) OMP_NUM_THREADS=1 {_TORCHRUN} & done; wait",
    "ringup run python": "OMP_NUM_THREADS=1 ringup run python /tmp/step.py",
    "ringup run --per-node torchrun": "OMP_NUM_THREADS=1 ringup run --per-node torchrun /tmp/step.py",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    runs = parser.parse_args().runs
    times: dict[str, list[float]] = {way: [] for way in WAYS}
    with lab(3) as nodes:
        nodes.play(
            "site.yml",
            ringup_horovod=False,
            ringup_build_tools=False,
            ringup_example_data=False,
            ringup_max_bytes=2**16,
        )
        for name in nodes.names:
            nodes.ask(name, f"printf %s {shlex.quote(_PROGRAM)} > /tmp/step.py")
        for _ in range(runs):
            for way, command in WAYS.items():
                times[way].append(float(re.findall(r"ms (\S+) with 3", nodes.ask("node1", command))[0]))
    yardstick = statistics.median(times["torchrun by hand"])
    for way, found in times.items():
        median = statistics.median(found)
        print(f"{way}: {median:.1f} ms ({min(found):.1f} to {max(found):.1f}) = {median / yardstick:.3f}")


if __name__ == "__main__":
    main()
