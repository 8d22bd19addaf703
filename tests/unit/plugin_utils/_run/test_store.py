import multiprocessing
import os
import re
import subprocess
import sys
import time

import pytest
from support.lab import ROOT

from plugins.plugin_utils._checks.observations import Failure
from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run.run import BATCH, FAILURES, Run
from plugins.plugin_utils._run.store import Table, Value

FAILURE = Failure("Install Open MPI", "apt failed")


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "store")


@pytest.mark.parametrize("kind", [Table, Value])
def test_a_second_declaration_of_a_name_fails(kind):
    with pytest.raises(ValueError, match="two declarations of 'failure'"):
        kind(FAILURES.name, str)


@pytest.mark.parametrize("key", ["node1", "node1.example.org", "/etc/hosts", "../up", "fd00::1", "a b%2F", ".hidden"])
def test_a_value_comes_back_typed_under_any_key(run, key):
    run[FAILURES].put(key, FAILURE)
    assert (key in run[FAILURES], run[FAILURES].all()) == (True, {key: FAILURE})
    run[FAILURES].drop(key)
    assert (key in run[FAILURES], run[FAILURES].get(key), run[FAILURES].names()) == (False, None, [])


def test_a_new_run_knows_nothing_of_the_last(run):
    run[FAILURES].put("node1", FAILURE)
    earlier = run.id
    run.begin(Mode.DOCTOR, ["node1"], None)
    assert (run[FAILURES].all(), run.id == earlier, run.mode) == ({}, False, Mode.DOCTOR)


def test_once_keeps_the_first_value_even_if_it_is_empty(run):
    assert [run[BATCH].once(lambda value=value: value) for value in ("", "2")] == ["", ""]


def test_once_stores_nothing_if_the_value_cannot_be_made(run):
    with pytest.raises(ZeroDivisionError):
        run[BATCH].once(lambda: 1 / 0)
    assert run[BATCH].once(lambda: "2") == "2"


def test_of_workers_that_ask_at_once_one_makes_the_value_and_all_get_it(run, tmp_path):
    def make():
        (tmp_path / f"made by {os.getpid()}").touch()
        time.sleep(0.3)
        return str(os.getpid())

    fork = multiprocessing.get_context("fork")
    answers = fork.Queue()
    workers = [fork.Process(target=lambda: answers.put(run[BATCH].once(make))) for _ in range(4)]
    for worker in workers:
        worker.start()
    [value] = {answers.get(timeout=30) for _ in workers}
    for worker in workers:
        worker.join()
    assert [path.name for path in tmp_path.glob("made by *")] == [f"made by {value}"]


SNIPPET = """\
from plugins.plugin_utils._run.run import BATCH, NODE_PLANS, Run

def use(run: Run) -> None:
    run[NODE_PLANS].put("node2", run[NODE_PLANS]["node1"])
    print(run[NODE_PLANS]["node1"].address)
    print(run[NODE_PLANS]["node1"].adress)
    run[NODE_PLANS].put("node1", "10.0.0.2")
    run[BATCH].put(2)
"""


def test_mypy_rejects_a_misspelt_field_and_a_value_of_another_type(tmp_path):
    command = [sys.executable, "-m", "mypy", "--config-file=", "--strict", "--follow-imports=silent"]
    command += [f"--cache-dir={tmp_path}", "-c", SNIPPET]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    found = re.findall(r"(?m)^<string>:(\d+): error: .*\[([\w-]+)\]$", said.stdout)
    assert found == [("6", "attr-defined"), ("7", "arg-type"), ("8", "arg-type")], said.stdout + said.stderr
