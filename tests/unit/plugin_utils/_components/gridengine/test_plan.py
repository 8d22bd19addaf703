import pytest
from support.surveys import node, plan, refusal, who

from plugins.module_utils._components.gridengine.objects import same
from plugins.module_utils._survey.facts import GridEngine, PciDevice
from plugins.plugin_utils._components.gridengine.plan import objects

ON = {"gridengine": True}


def gpus(number, count, **facts):
    return node(number, {**ON, "reboot": True}, pci=[PciDevice("", "10de", "2330", "030200")] * count, **facts)


def test_one_slot_for_each_gpu_and_only_like_nodes_in_gpufull():
    made = plan(node(1, ON), gpus(2, 4), gpus(3, 4), gpus(4, 2))
    queue = objects(made.roster.members)["queue"]
    assert (queue["hostlist"], queue["slots"]) == ("node2 node3 node4", "4,[node4=2]")
    assert queue["pe_list"] == "gpu gpusingle gpufull,[node4=gpu gpusingle]"
    assert [one.changes.gridengine.daemons for one in made.nodes.values()][:2] == [["master"], ["exec"]]


def test_an_existing_cell_keeps_its_master():
    made = plan(node(1, ON, gridengine=GridEngine("boss.example")), node(2, ON))
    cells = [one.changes.gridengine for one in made.nodes.values()]
    assert {(one.master, one.makes_cell, "gridengine-master" in one.packages) for one in cells} == {
        ("boss.example", False, False)
    }
    other = node(2, ON, gridengine=GridEngine("other"))
    assert who(refusal(plan, node(1, ON, gridengine=GridEngine("boss")), other).findings) == [("gridengine", ["node2"])]


def test_a_node_with_a_running_job_is_not_rebooted():
    made = plan(gpus(1, 1), gpus(2, 1, gridengine=GridEngine("node1", runs_jobs=True)))
    assert [one.changes.gpu.may_reboot for one in made.nodes.values()] == [True, False]


@pytest.mark.parametrize(
    ("have", "wanted", "equal"),
    [
        ("b.example a.example", "a b", True),
        ("4,[b.example=2]", "4,[b=2]", True),
        ("4,[b=1]", "4,[b=2]", False),
        (None, "a", False),
    ],
)
def test_what_the_cell_rewrites_is_no_change(have, wanted, equal):
    assert same(have, wanted) is equal


def test_a_launch_beside_the_queue_leaves_running_jobs_alone():
    made = plan(node(1, ON), node(2, ON, gridengine=GridEngine("node1", runs_jobs=True)))
    assert (made.proof.queue, who(made.findings)) == (None, [("busy", ["node2"])])


def test_a_new_node_needs_the_head():
    assert who(refusal(plan, node(2, ON), members=["node1", "node2"]).findings) == [("gridengine", ["node1"])]
