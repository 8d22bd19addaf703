"""Steps in real child processes of a stand-in for the module `observe`."""

import json
import os
import subprocess
import sys

import pytest
from support.lab import ROOT

MODULE = """
import json, os, signal, sys, time
from pathlib import Path
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._checks import side_by_side
from plugins.module_utils._checks.step import Step

folder = Path(sys.argv[1])

def wait_for(name):
    end = time.monotonic() + 60
    while not (folder / name).exists() and time.monotonic() < end:
        time.sleep(0.02)

def work(request):
    what = request["what"]
    print("noise", flush=True)
    if what == "hangs":
        wait_for("test is over")
    elif what == "is killed":
        os.kill(os.getpid(), signal.SIGKILL)
    elif what == "gives up":
        raise NodeError("The queue is full", finding="busy")
    elif what == "lacks a file":
        (folder / "missing").read_text()
    elif what == "has a bug":
        raise KeyError("peers")
    elif what in ("left", "right"):
        (folder / what).touch()
        wait_for("right" if what == "left" else "left")
    return {"did": what}

if os.environ.get("STUCK_IN_DRIVER"):
    # Such a process outlives SIGKILL.
    os.kill = lambda *_: None
step = Step("work", "Work", dict, dict, work)
calls = [side_by_side.Call(step, {"what": what}, 1 if what == "hangs" else 20) for what in sys.argv[2:]]
print(json.dumps(side_by_side.run(calls)))
"""
WORKED = {"result": {"did": "works"}}


@pytest.fixture
def visit(tmp_path):
    def run(*steps, env=None):
        """It returns only when no process holds the module's output any more."""
        command = [sys.executable, "-c", MODULE, str(tmp_path), *steps]
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=30)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    yield run
    (tmp_path / "test is over").touch()


def test_the_steps_run_at_the_same_time_and_answer_in_order(visit):
    assert visit("left", "right") == [{"result": {"did": "left"}}, {"result": {"did": "right"}}]


@pytest.mark.parametrize(
    ("fault", "words", "finding"),
    [
        ("hangs", "did not finish within 1 s", "slow-node"),
        ("is killed", "Its process was killed", None),
        ("gives up", "The queue is full", "busy"),
        ("lacks a file", "No such file or directory", None),
        ("has a bug", "KeyError: 'peers'", None),
    ],
)
def test_a_step_that_fails_does_not_hide_the_others(visit, fault, words, finding):
    before, failed, after = visit("works", fault, "works")
    assert (before, after) == (WORKED, WORKED)
    assert words in failed["error"]["msg"]
    assert failed["error"].get("finding") == finding


def test_a_step_that_cannot_be_killed_does_not_hold_the_modules_output(visit):
    stuck, other = visit("hangs", "works", env={**os.environ, "STUCK_IN_DRIVER": "1"})
    assert (stuck["error"]["finding"], other) == ("slow-node", WORKED)
