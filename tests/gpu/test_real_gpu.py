import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="this Python has no torch")


def on_the_rig(*options):
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("run.py"), *options], capture_output=True, text=True
    )
    if done.stdout.startswith("SKIPPED") or "takes root" in done.stderr:
        pytest.skip(done.stdout + done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_an_nccl_all_reduce_across_two_nodes():
    assert "PASSED" in on_the_rig("--no-torch")


@needs_torch
def test_plain_pytorch_trains_over_nccl():
    assert "torch-nccl: right sums and equal weights" in on_the_rig("--torch")


@needs_torch
def test_horovod_compiles_and_trains_over_nccl():
    assert "horovod-pytorch: right sums and equal weights" in on_the_rig("--no-torch", "--horovod")


def test_tune_reaches_its_target_and_then_finds_no_change():
    assert "times once applied" in on_the_rig("--no-torch", "--tune")
