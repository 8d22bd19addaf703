import os
import time

import pytest

from plugins.module_utils._base import background
from plugins.module_utils._base.errors import NodeError


def wait_for(path):
    deadline = time.monotonic() + 30
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_progress_is_the_stage_and_only_new_output(tmp_path):
    # What the work does, and what the next two calls then report.
    script = [
        (None, b"", ["starting", "starting"]),
        ("installing", b"one\nSuccessfully installed\n\n", ["installing: Successfully installed", "installing"]),
        (None, b" \n", ["installing", "installing"]),
        (None, b"10%\r 20% caf\xe9\r", ["installing: 20% caf\ufffd", "installing"]),
        (None, b"an old line\n", []),
        ("compiling", b"", ["compiling", "compiling"]),
        (None, b"  [  5%] Building a.o\n  cd build && c++ -c a.cc\n", ["compiling: [  5%] Building a.o"]),
        (None, b"  [ 62%] Building b.o\n     |      ^~~~~~\n", ["compiling: [ 62%] Building b.o", "compiling"]),
        ("packing", b"adding a.so\n", ["packing: adding a.so"]),
    ]

    def work():
        for number, (stage, output, _) in enumerate(script):
            if stage:
                background.announce(stage)
            os.write(1, output)
            (tmp_path / f"written{number}").touch()
            wait_for(tmp_path / f"read{number}")
        return {}

    folder = str(tmp_path / "work")
    background.attend(folder, work, True, 0)
    for number, (_, _, expected) in enumerate(script):
        wait_for(tmp_path / f"written{number}")
        assert [background.attend(folder, work, False, 0)["progress"] for _ in expected] == expected
        (tmp_path / f"read{number}").touch()
    assert background.attend(folder, work, False, 30) == {"finished": True}


def test_work_goes_on_between_calls_and_is_not_started_twice(tmp_path):
    def work():
        time.sleep(1.5)
        return {"by": "first"}

    assert not background.attend(str(tmp_path), work, True, 0)["finished"]
    assert background.attend(str(tmp_path), lambda: {"by": "second"}, True, 10) == {"finished": True, "by": "first"}


def test_a_worker_that_was_killed_is_not_waited_for(tmp_path):
    with pytest.raises(NodeError, match="was killed"):
        background.attend(str(tmp_path), lambda: os.kill(os.getpid(), 9), True, 60)
