"""Letting nodes and partitions go, and starting slurmd."""

import pathlib

import pytest

from plugins.module_utils._base import paths
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.slurm import daemons, munge, node

NODES, PARTITIONS = ["node1", "node2", "node3"], ["main", "long"]


def test_when_nothing_goes_even_a_broken_controller_is_not_asked(slurm):
    slurm.is_down = True
    assert (node.release([*NODES, "node4"], PARTITIONS, False), slurm.calls) == ([], [])


def test_a_leaving_node_is_drained_before_the_queue_is_read(slurm):
    slurm.queue = ["R|main|node[1-2]||"]
    assert node.release(NODES[:2], PARTITIONS, False) == ["drain node3"]
    assert slurm.calls.index(slurm.changes()[0]) < [call[0] for call in slurm.calls].index("squeue")


@pytest.mark.parametrize(
    ("job", "needed"), [("R|main|node[2-3]||", "node3"), ("PD|main|||node3", "node3"), ("PD|long|||", "long")]
)
def test_a_job_stops_the_change_as_often_as_it_is_tried(slurm, job, needed):
    slurm.queue = [job]
    for _ in range(2):
        with pytest.raises(NodeError, match=f"Jobs still need {needed},"):
            node.release(NODES[:2], ["main"], False)
    assert node.release(NODES[:2], ["main"], True) == []


def test_an_unknown_queue_is_not_taken_for_an_empty_one(slurm):
    slurm.is_down = True
    with pytest.raises(NodeError, match="not known whether jobs need node3"):
        node.release(NODES[:2], PARTITIONS, False)
    assert node.release(NODES[:2], PARTITIONS, True) == []


def test_someone_elses_nodes_are_never_drained(slurm):
    slurm.conf.write_text("NodeName=node3\n")
    assert (node.release([], [], True), slurm.calls) == ([], [])


@pytest.fixture
def restarted(monkeypatch):
    """A stand-in for systemd, under which slurmd runs with the files that are on the disk."""
    units = []
    monkeypatch.setattr(daemons, "is_current", lambda *_: True)
    monkeypatch.setattr(daemons, "restart", lambda unit, *_: units.append(unit))
    monkeypatch.setattr(munge, "is_settled", lambda: True)
    return units


@pytest.mark.parametrize(("state", "units"), [("MIXED", []), ("UNKNOWN", ["slurmd"]), ("DOWN*", ["slurmd"])])
def test_slurmd_is_restarted_only_if_the_controller_misses_it(slurm, restarted, state, units):
    slurm.nodes["node1"]["state"] = state
    node.start_node(None, False)
    assert restarted == units


@pytest.mark.parametrize(("reason", "state"), [(node.LEFT, "IDLE"), ("bad DIMM", "IDLE+DRAIN")])
def test_a_node_returns_only_from_our_own_drain(slurm, restarted, reason, state):
    slurm.nodes["node1"].update(state="IDLE+DRAIN", reason=reason)
    node.start_node(None, False)
    assert slurm.nodes["node1"]["state"] == state


def test_check_mode_changes_nothing(slurm, restarted, monkeypatch):
    monkeypatch.setattr(daemons, "is_current", lambda *_: False)
    assert node.start_controller(True) + node.start_node(None, True) == ["start slurmctld", "start slurmd"]
    assert (restarted, slurm.calls, pathlib.Path(paths.SLURM_SPOOL).exists()) == ([], [], False)
