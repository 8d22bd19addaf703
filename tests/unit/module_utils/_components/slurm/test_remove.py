"""`remove` ends no job without consent, and leaves someone else's Slurm alone."""

import pytest

from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.slurm import node, remove
from plugins.module_utils._removal.context import Removal


def removal(check_mode=False):
    return Removal({}, ["node1"], check_mode)


def test_the_controllers_queue_counts_as_jobs_only_if_it_is_ours(slurm):
    assert remove.jobs() == []
    slurm.queue = ["PD|main|||", "R|main|node2||"]
    assert remove.jobs() == ["2 in the queue of its Slurm controller"]
    slurm.conf.write_text("ClusterName=site\n")
    assert remove.jobs() == []
    slurm.nodes["node1"]["state"] = "MIXED"
    assert remove.jobs() == ["a Slurm job"]


def test_a_job_that_has_started_since_the_look_ends_only_with_consent(slurm):
    slurm.nodes["node1"]["state"] = "MIXED"
    with pytest.raises(NodeError, match="has just started"):
        remove.empty(removal(), False)
    assert [call[0] for call in slurm.changes()] == ["scontrol"]
    remove.empty(removal(), True)
    assert slurm.changes()[-1] == ("scancel", "--nodelist=node1")


@pytest.mark.parametrize(("before", "reason"), [({}, node.LEFT), ({"state": "IDLE+DRAIN", "reason": "fan"}, "fan")])
def test_the_node_is_drained_but_an_earlier_reason_stays(slurm, before, reason):
    slurm.nodes["node1"].update(before)
    remove.empty(removal(), False)
    assert (slurm.nodes["node1"]["state"], slurm.nodes["node1"]["reason"]) == ("IDLE+DRAIN", reason)


def test_nothing_is_drained_in_check_mode_or_in_someone_elses_slurm(slurm):
    remove.empty(removal(check_mode=True), True)
    slurm.conf.write_text("ClusterName=site\n")
    remove.empty(removal(), True)
    assert slurm.calls == []
