"""The ceiling, when nodes fall ill at the same moment. Each is a thread, and scontrol is a stand-in."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.standin_scontrol import StandinScontrol

from plugins.module_utils._components.health import stored
from plugins.module_utils._schedulers.slurm import control
from plugins.module_utils._survey.slurm_facts import SlurmNode
from plugins.plugin_utils._command.upkeep import ceiling, draining
from plugins.plugin_utils._diagnosis.findings import error


@pytest.fixture
def slurm(monkeypatch):
    standin = StandinScontrol(9)
    monkeypatch.setattr(control, "call", standin.call)
    monkeypatch.setattr(stored, "keep", lambda state: None)
    monkeypatch.setattr(ceiling, "_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(ceiling, "_WAIT_SECONDS", 0.5)
    return standin


def drain(name, most):
    return draining._drain(SlurmNode(name), error("gpu-ecc", [name], "Bad.", ""), stored.DrainState(), most)


@pytest.mark.parametrize("most", [1, 3])
@pytest.mark.parametrize("seed", range(5))
def test_when_all_have_seen_room_only_as_many_as_fit_stay_drained(slurm, most, seed):
    all_have_read, pauses = threading.Barrier(9), random.Random(seed)

    def before(arguments):
        if "State=DRAIN" in arguments:
            all_have_read.wait(10)
        time.sleep(pauses.uniform(0, 0.01))

    slurm.before = before
    with ThreadPoolExecutor(9) as pool:
        told = dict(zip(slurm.states, pool.map(lambda name: drain(name, most), slurm.states), strict=True))
    assert 1 <= len(slurm.drained) <= most
    assert [name for name, one in told.items() if one.is_drained] == slurm.drained
    assert all(one.is_held_by_ceiling != one.takes_no_jobs for one in told.values())


def test_the_first_by_name_gives_way_to_one_that_has_finished_since_it_read(slurm):
    def before(arguments):
        if arguments[1:3] == ("NodeName=node1", "State=DRAIN"):
            assert drain("node9", 1).is_drained

    slurm.before = before
    assert drain("node1", 1).is_held_by_ceiling
    assert slurm.drained == ["node9"]
