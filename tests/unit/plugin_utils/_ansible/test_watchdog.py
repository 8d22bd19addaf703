"""The watchdog, with its waits cut to fractions of a second. The node is a stand-in: a function that answers or not."""

import re
import subprocess
import sys
import threading
import time

import pytest
import yaml
from support.lab import ROOT

from plugins.plugin_utils._ansible import watchdog
from plugins.plugin_utils._ansible.watchdog import Watchdog

WAITS = {"SILENCE": 0.4, "_ASK_EVERY": 0.02, "_GRACE": 0.3}


@pytest.fixture
def hung_up(monkeypatch):
    """In place of the hang-up, which would end pytest's own children."""
    event = threading.Event()
    for name, seconds in WAITS.items():
        monkeypatch.setattr(watchdog, name, seconds)
    monkeypatch.setattr(watchdog, "_kill_children", event.set)
    return event


def test_a_short_call_costs_no_second_connection(hung_up, monkeypatch):
    asked = threading.Event()
    monkeypatch.setattr(watchdog, "_ASK_EVERY", 0.2)
    with Watchdog(asked.set, 60):
        pass
    assert not asked.wait(0.3)


def test_long_work_on_a_node_that_answers_is_left_alone(hung_up):
    with Watchdog(lambda: "0.50", 60) as dog:
        assert not hung_up.wait(0.6)
    assert (dog.silent_for, dog.load) == (None, None)


@pytest.mark.parametrize("ask", [lambda: None, lambda: time.sleep(5)], ids=["refuses", "frozen"])
def test_a_silent_node_is_given_up_long_before_the_deadline(hung_up, ask):
    with Watchdog(ask, 3600) as dog:
        assert hung_up.wait(4)
    assert (dog.silent_for, dog.load) == (0.4, None)


def test_a_node_that_answers_past_the_deadline_is_slow_and_not_lost(hung_up):
    with Watchdog(lambda: "48.20", 0.1) as dog:
        assert hung_up.wait(4)
    assert (dog.silent_for, dog.load) == (None, "48.20")


@pytest.mark.parametrize(("load", "ended"), [(None, True), ("48.20", False)], ids=["silent", "slow"])
def test_only_a_silent_node_loses_its_shared_connection(hung_up, load, ended):
    disconnected = threading.Event()
    with Watchdog(lambda: load, 0.1, disconnect=disconnected.set):
        assert hung_up.wait(4)
    assert disconnected.is_set() == ended


def test_a_call_that_ends_while_the_node_is_being_asked_stands(hung_up):
    asked = threading.Event()
    with Watchdog(lambda: asked.set() or time.sleep(5), 60) as dog:
        assert asked.wait(4)
    assert not hung_up.wait(0.6)
    assert dog.silent_for is None


def test_an_error_in_asking_is_not_the_nodes_silence(hung_up):
    with Watchdog(lambda: 1 / 0, 0.2) as dog:
        assert hung_up.wait(4)
    assert (dog.silent_for, dog.load) == (None, "unknown")


def test_no_hang_up_reaches_the_next_call(hung_up, monkeypatch):
    order = []

    def slow_kill():
        hung_up.set()
        time.sleep(0.2)
        order.append("killed")

    monkeypatch.setattr(watchdog, "_kill_children", slow_kill)
    with Watchdog(lambda: "0.50", 0.01):
        assert hung_up.wait(4)
    order.append("next call")
    assert order == ["killed", "next call"]


WORKER = """
import subprocess, sys
from plugins.module_utils._base import commands
from plugins.plugin_utils._ansible.watchdog import Watchdog

if sys.argv[1] == "without pkill":
    commands.search_path = lambda: "/nonexistent"
with Watchdog(lambda: "0.50", 0.1):
    print([subprocess.run(["sleep", "5"]).returncode for _ in range(2)])
"""


@pytest.mark.parametrize("controller", ["as it is", "without pkill"])
def test_hanging_up_ends_each_client_that_the_worker_starts(controller):
    done = subprocess.run([sys.executable, "-c", WORKER, controller], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "[-9, -9]\n", done.stderr


CONTROLLER = """
import multiprocessing, subprocess
from plugins.plugin_utils._ansible.watchdog import Watchdog

def work():
    with Watchdog(lambda: "0.50", 60):
        subprocess.run(["sh", "-c", "echo called; exec sleep 30"])

multiprocessing.get_context("fork").Process(target=work).start()
"""


def test_a_worker_and_its_client_end_with_a_killed_controller():
    with subprocess.Popen([sys.executable, "-c", CONTROLLER], cwd=ROOT, stdout=subprocess.PIPE) as controller:
        assert controller.stdout.readline() == b"called\n"
        controller.kill()
        # The pipe closes only when all three have ended.
        assert controller.communicate(timeout=10) == (b"", None)


def test_no_task_calls_a_module_without_it():
    """A module is watched if it has an action of its own, or is routed to one."""
    tasks = [*ROOT.glob("roles/*/tasks/*.yml"), *ROOT.glob("playbooks/**/*.yml")]
    called = {name for path in tasks for name in re.findall(r"(?m)^[ -]*ringup\.cluster\.(\w+):", path.read_text())}
    routed = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["plugin_routing"]["modules"]
    assert "gridengine" in called
    assert called - {path.stem for path in ROOT.glob("plugins/action/*.py")} - routed.keys() == set()
