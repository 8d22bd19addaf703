"""What `ringup why` concludes of real ranks, and what NCCL's RAS service says of them. All three share one GPU."""

import importlib.util
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
from gpu import rig

from plugins.module_utils._base.commands import which
from plugins.module_utils._checks.running_jobs.look import look, look_at_nccl
from plugins.module_utils._checks.running_jobs.model import LookRequest, NcclRequest
from plugins.plugin_utils._command.rank.variables import with_stack_hook
from plugins.plugin_utils._diagnosis.running.model import State, job_looks
from plugins.plugin_utils._diagnosis.running.verdict import judge

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="this Python has no torch")

PROGRAM = """
import itertools, sys, time, torch, torch.distributed as dist
backend, event = sys.argv[1:]
dist.init_process_group(backend)
tensor = torch.zeros(1024, device="cuda" if backend == "nccl" else "cpu")

def load_batch(step):
    if (event, dist.get_rank(), step) == ("sleep", 2, 5):
        time.sleep(600)

def train():
    for step in itertools.count():
        if step == 4:
            print("training", flush=True)
        load_batch(step)
        dist.all_reduce(tensor)
        tensor.sum().item()

train()
"""


@pytest.fixture(autouse=True)
def ss(tmp_path, monkeypatch):
    """Without `ss`, no rank is judged. A machine that lacks it gets the kit's."""
    if not which("ss"):
        (program,), libraries = rig.unpack_tools(tmp_path / "kit", ["ss"])
        (tmp_path / "ss").write_text(f'#!/bin/sh\nLD_LIBRARY_PATH={":".join(libraries)} exec {program} "$@"\n')
        (tmp_path / "ss").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def require_nccl(version):
    ask = f"import torch; assert torch.cuda.is_available() and torch.cuda.nccl.version() >= {version}"
    if subprocess.run([sys.executable, "-c", ask], capture_output=True).returncode:
        pytest.skip(f"it takes a GPU, and NCCL {version} or later")


@contextmanager
def job(folder, backend, event):
    """Yields the ranks' pids."""
    (folder / "train.py").write_text(PROGRAM)
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "3", "NCCL_IB_DISABLE": "1"}
    shared.update(NCCL_SOCKET_IFNAME="lo", GLOO_SOCKET_IFNAME="lo", NCCL_RAS_ADDR=f"127.0.0.1:{free_port()}")
    with ExitStack() as stack:
        ranks = []
        for rank in range(3):
            # Without an id of its own, NCCL refuses a second rank on the GPU.
            env = with_stack_hook({**os.environ, **shared, "RANK": str(rank), "NCCL_HOSTID": f"gpu{rank}"})
            command = [sys.executable, folder / "train.py", backend, event]
            ranks.append(stack.enter_context(subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)))
            stack.callback(ranks[-1].kill)
        for rank in ranks:
            assert "training\n" in iter(rank.stdout.readline, "")
        time.sleep(1)
        yield [rank.pid for rank in ranks]
        assert [rank.poll() for rank in ranks] == [None] * 3


def verdict(pids):
    (found,) = job_looks({"here": look(LookRequest(roots=pids))}, [])
    return judge(found)


@pytest.fixture(params=["gloo", "nccl"])
def backend(request):
    if request.param == "nccl":
        require_nccl((2,))
    return request.param


def test_a_rank_that_sleeps_is_named(tmp_path, backend):
    with job(tmp_path, backend, "sleep") as pids:
        (finding,) = verdict(pids).findings
    assert (finding.id, finding.ranks, "`load_batch`" in finding.evidence) == ("rank-stuck", [2], True)


def test_a_healthy_job_moves(tmp_path, backend):
    with job(tmp_path, backend, "none") as pids:
        found = verdict(pids)
    assert (found.state in (State.MOVING, State.SLOW), found.findings) == (True, [])


def test_ras_finds_the_rank_that_sleeps_behind(tmp_path):
    require_nccl((2, 24))
    with job(tmp_path, "nccl", "sleep") as pids:
        first, second = look_at_nccl(NcclRequest(pids)).answers
    assert [one.pid for one in first.behind] == [one.pid for one in second.behind] == [pids[2]]
    assert (first.counts, sorted(first.pids)) == (second.counts, sorted(pids))


def test_ras_finds_nobody_behind_twice_with_the_same_counts_in_a_healthy_job(tmp_path):
    require_nccl((2, 24))
    with job(tmp_path, "nccl", "none") as pids:
        first, second = look_at_nccl(NcclRequest(pids)).answers
    assert first.counts != second.counts or not (first.behind or second.behind)
