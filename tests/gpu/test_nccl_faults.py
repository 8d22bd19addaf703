"""How the NCCL back end fails, against stand-ins for libcuda and libnccl. One rank, and no MPI."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support import native

from plugins.module_utils._base import remote_code
from plugins.module_utils._launch.parsers import nccl_channels, nccl_log
from plugins.module_utils._launch.rank import libmpi, libnccl, pattern

RANK = """
import signal, time
signal.alarm(20)
libnccl, pattern = (sys.modules[f"plugins.module_utils._launch.rank.{name}"] for name in ("libnccl", "pattern"))

class Alone:
    rank, size = 0, 1
    def broadcast(self, *_): pass
    def largest(self, value): return value

def warn(text):
    print("warned", text, flush=True)

size, folder, seconds = 2**27, sys.argv[1], float(sys.argv[2])
try:
    backend = libnccl.NcclBackend(Alone(), size, [folder], warn=warn, deadline=time.monotonic() + seconds)
    backend.load(size, pattern.inputs(0, 1, 1))
    backend.reduce(size, 3)
    print("wrong", backend.wrong(size, pattern.sums(1, 1)), backend.wrong(size, pattern.sums(1, 2)))
    backend.close()
except libnccl.GpuError as error:
    print("raised", error)
"""


@pytest.fixture(scope="module")
def rank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    native.standin_gpu_libraries(folder)
    script = remote_code.program([pattern, libmpi, nccl_log, nccl_channels, libnccl], "GpuError") + RANK

    @contextmanager
    def start(fault, seconds):
        command, env = [sys.executable, "-I", "-c", script, folder, str(seconds)], {"STANDIN_FAULT": fault}
        with subprocess.Popen(command, env={**os.environ, **env}, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield (line.rstrip() for line in process.stdout)
            finally:
                process.kill()

    return start


def test_a_sound_rank_warns_of_nothing_and_stops_counting_a_wholly_wrong_buffer(rank):
    with rank("", 60) as lines:
        assert list(lines) == [f"wrong 0 {pattern.MOST_COUNTED}"]


def test_a_network_error_in_flight_is_raised_in_nccls_words_without_waiting_for_the_deadline(rank):
    with rank("network", 3600) as lines:
        warned, raised = lines
    assert warned.startswith("warned ")
    assert "net_ib.cc:2244 NCCL WARN NET/IB: Got completion from peer 127.0.0.1<39226> with status=12" in warned
    assert raised.startswith("raised the all-reduce of 134217728 bytes: remote process exited or there was a network")
    assert raised.endswith(warned.partition("NCCL WARN ")[2])


def test_a_silent_hang_is_raised_at_the_deadline(rank):
    with rank("hang", 0.5) as lines:
        assert list(lines)[-1] == "raised NCCL did not finish the all-reduce of 134217728 bytes by the deadline"


def test_a_rank_that_is_stuck_in_nccl_has_told_its_warning_before_it_is_killed(rank):
    with rank("stuck", 3600) as lines:
        assert "NCCL WARN [Service thread] Accept failed" in next(lines)


def test_a_call_that_is_stuck_is_named_at_the_deadline(rank):
    with rank("stuck", 0.5) as lines:
        next(lines)
        assert next(lines) == "warned NCCL did not finish: ncclCommInitRank had not returned by the deadline"
