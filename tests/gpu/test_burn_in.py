"""The passive checks and the load tests on this machine's real GPUs. They change no setting. `-s` shows the figures."""

import importlib.util
import json
import statistics
import subprocess
import sys
import time

import pytest

from plugins.module_utils._base import remote_code
from plugins.module_utils._checks.burn_in.model import Programme
from plugins.module_utils._checks.burn_in.processes import Worker
from plugins.module_utils._checks.burn_in.programme import LoadTests
from plugins.module_utils._checks.burn_in.steps import WORKER_MODULES
from plugins.module_utils._checks.gpu_state.state import gpu_state
from plugins.module_utils._checks.health.reading import read
from plugins.plugin_utils._diagnosis.health.node import gpu_faults, node_findings

WORKER = [sys.executable, "-I", "-S", "-c", remote_code.program(WORKER_MODULES, "main")]
SECONDS, TURNS = 12, 3
# The same shape, types and range of values, since the values decide the power that a product draws.
PYTORCH = """
import statistics, sys, time, torch
side, depth, seconds = map(int, sys.argv[1:])
a, b = (torch.randint(-31, 32, (side, depth), device="cuda").half() for _ in range(2))
try:
    torch.mm(a, b.T, out_dtype=torch.float32)
    options = {"out_dtype": torch.float32}
except (TypeError, RuntimeError):
    options = {}
rates, start = [], time.monotonic()
while (began := time.monotonic()) < start + seconds:
    for _ in range(32):
        torch.mm(a, b.T, **options)
    torch.cuda.synchronize()
    rates.append(32 * 2 * side * side * depth / (time.monotonic() - began) / 1e12)
print(statistics.median(rates[len(rates) // 3 :]))
"""


@pytest.fixture(scope="module")
def reading():
    gpus = gpu_state().gpus
    if not gpus or any(gpu.busy or gpu.mig for gpu in gpus):
        pytest.skip("this machine has no GPU, or one is in use or under MIG")
    return read(with_gpus=True, smi_seconds=60, journal_seconds=20)


def test_a_healthy_card_has_no_finding(reading):
    print(reading)
    assert len(reading.gpus.cards) == len(gpu_state().gpus)
    assert [
        one for one in (*gpu_faults(reading, {}), *node_findings("here", reading, {})) if one.severity != "info"
    ] == []


def test_a_healthy_card_passes_the_load_tests(reading):
    tests = LoadTests(Programme(2 * SECONDS, dcgm_level=0), WORKER)
    tests.run(lambda: None)
    print(tests.result)
    assert (tests.result.unable, tests.result.given_up, tests.result.failure) == ({}, "", "")
    for gpu in tests.result.gpus:
        assert (gpu.failure, [one.wrong for one in gpu.burns], gpu.memory.wrong) == ("", [0, 0], 0)
        assert [(one.host_wrong, one.garbled) for one in gpu.copies] == [(False, [])] * 2
        assert gpu.memory.bytes > 0.4 * gpu.card.memory_mib * 2**20
        assert (gpu.under_load.samples > 0, gpu.under_load.uncorrected) == (True, 0)
        assert [name for name, count in gpu.under_load.slowdowns.items() if count > 1] == []


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="this Python has no torch")
def test_the_burn_in_reaches_pytorchs_rate(reading, monkeypatch):
    """They take turns, so that both meet the same heat."""
    uuid, ours, theirs = reading.gpus.cards[0].uuid, [], []
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", uuid)
    for seed in range(TURNS):
        worker = Worker(WORKER, {"test": "burn", "uuids": [uuid], "seconds": SECONDS, "seed": seed})
        while not worker.is_over(180):
            time.sleep(0.2)
        ending = worker.ending(180)
        assert ending["event"] == "done", json.dumps(ending)
        (burn,) = ending["results"]
        _, side, depth = burn["product"].split()[0].split("x")
        command = [sys.executable, "-c", PYTORCH, side, depth, str(SECONDS)]
        ours.append(burn["tflops"])
        theirs.append(float(subprocess.run(command, check=True, capture_output=True, timeout=300).stdout))
    print(f"{burn['product']}: {ours} TFLOP/s, and PyTorch {theirs}")
    assert statistics.median(ours) >= 0.95 * statistics.median(theirs)
