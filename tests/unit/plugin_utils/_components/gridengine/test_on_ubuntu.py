import pytest
from support.surveys import node, plan, refusal, who

from plugins.module_utils._survey.facts import GridEngine, Platform

ON = {"gridengine": True}


@pytest.mark.parametrize("version", ["22.04", "24.04"])
def test_ubuntus_master_package_makes_no_cell_but_an_existing_cell_is_used(version):
    ubuntu = Platform("Ubuntu", version, "x86_64")
    worker = node(2, ON, platform=ubuntu)
    assert who(refusal(plan, node(1, ON, platform=ubuntu), worker).findings) == [("gridengine", ["node1"])]
    for head, makes_cell in (
        (node(1, ON, platform=ubuntu, gridengine=GridEngine("node1")), False),
        (node(1, ON), True),
    ):
        assert plan(head, worker).nodes["node1"].changes.gridengine.makes_cell == makes_cell
