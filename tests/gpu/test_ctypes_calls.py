"""The NCCL back end, as it is carried to a rank, against stand-ins for libcuda and libnccl. One rank, and no MPI."""

import json
import os
import subprocess
import sys

import pytest
from support import native

from plugins.module_utils._base import remote_code
from plugins.module_utils._launch.launch import RANK_MODULES
from plugins.module_utils._launch.rank import sweep
from plugins.module_utils._launch.result import Host, judge

ALONE = """
class Alone:
    rank, size = 0, 1
    def __init__(self, *_): pass
    def largest(self, value): return value
    barrier = broadcast = close = __init__
"""


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    native.standin_gpu_libraries(folder)
    load = remote_code.program(RANK_MODULES, "say", event="loaded")

    def run(folders=(str(folder),), **env):
        script = f"{load}\n{ALONE}\nsweep = sys.modules[{sweep.__name__!r}]\nsweep.World = Alone\n"
        script += f"sweep.main('nccl', 2**27, 16, 2, 60, {json.dumps(folders)})"
        done = subprocess.run(
            [sys.executable, "-I", "-c", script], env={**os.environ, **env}, capture_output=True, text=True
        )
        return judge("nccl", [Host("a", "a", os.uname().nodename, 1)], done.stdout + done.stderr, done.returncode, None)

    return run


def test_a_sweep_is_checked_and_names_its_transport(launch):
    result = launch()
    assert result.problem is None, result.output
    assert [(row.bytes, row.wrong) for row in result.allreduce.rows][-2:] == [(2**24, 0), (2**27, 0)]
    assert result.libraries == {"a": {"transport": "Socket", "version": "2.27.5"}}


def test_the_sweep_fits_the_gpus_free_memory(launch):
    assert launch(STANDIN_MEMORY=str(7 * 2**20)).allreduce.rows[-1].bytes == 2**21


def test_a_wrong_last_element_is_found_at_every_size(launch):
    result = launch(STANDIN_FAULT="sum")
    assert (result.problem.kind, [row.wrong for row in result.allreduce.rows]) == ("wrong", [0, 0, 1, 1, 1, 1, 1])


def test_the_untuned_stand_in_needs_both_settings(launch):
    def microseconds(**env):
        return launch(STANDIN_FAULT="untuned", STANDIN_MEMORY=str(2**22), **env).allreduce.rows[-1].time_us

    threads, buffer = {"NCCL_SOCKET_NTHREADS": "4"}, {"NCCL_BUFFSIZE": str(2**25)}
    assert 2 * microseconds(**threads, **buffer) < min(microseconds(**threads), microseconds(**buffer))


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"STANDIN_FAULT": "init"}, "ncclCommInitRank: internal error; Bootstrap : no socket interface found"),
        ({"STANDIN_GPUS": "1", "OMPI_COMM_WORLD_LOCAL_RANK": "1"}, "CUDA error 101, 'invalid device ordinal'"),
    ],
)
def test_an_error_carries_the_librarys_own_words(launch, env, words):
    problem = launch(**env).problem
    assert (problem.kind, problem.hosts) == ("error", ["a"])
    assert words in problem.detail
