import os
import time

import pytest

from plugins.module_utils._base import background
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.frameworks import build


@pytest.mark.parametrize(("cores", "gib", "jobs"), [(2, 24, 2), (64, 16, 6), (8, 1, 1)])
def test_the_build_fits_cores_and_memory(cores, gib, jobs):
    assert build.jobs(cores, gib * 2**30) == jobs


@pytest.mark.parametrize(
    ("flags", "lacking"),
    [("sm_75 sm_80 sm_90", ["7.0", "12.0"]), ("sm_70 sm_86 compute_90", []), ("", ["7.0", "8.9", "12.0"])],
)
def test_gpus_that_a_pytorch_cannot_run_on(flags, lacking):
    assert build.unsupported(["7.0", "8.9", "12.0"], flags) == lacking


def test_work_goes_on_between_calls_and_is_not_started_twice(tmp_path):
    def work():
        os.write(1, b"[ 10%] one\nnoise\n")
        time.sleep(1.5)
        return {"by": "first"}

    assert background.attend(str(tmp_path), work, True, 0.5) == {"finished": False, "progress": "[ 10%] one"}
    assert background.attend(str(tmp_path), lambda: {"by": "second"}, True, 10) == {"finished": True, "by": "first"}


def test_a_worker_that_was_killed_is_not_waited_for(tmp_path):
    with pytest.raises(NodeError, match="was killed"):
        background.attend(str(tmp_path), lambda: os.kill(os.getpid(), 9), True, 60)
