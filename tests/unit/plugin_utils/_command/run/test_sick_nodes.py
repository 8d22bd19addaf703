from dataclasses import asdict

import pytest

from plugins.plugin_utils._command.arguments import Order
from plugins.plugin_utils._command.cluster import Cluster, Node
from plugins.plugin_utils._command.run.sick_nodes import refusal
from plugins.plugin_utils._diagnosis.findings import error

MEMBERS = Cluster([Node(f"node{at}", (), "", "eth0", slots=2) for at in (1, 2, 3)], [])
SICK = {"node1": [asdict(error("gpu-ecc", ["node1"], "GPU 1 has errors.", "Reset it."))]}


@pytest.mark.parametrize(
    ("order", "command"),
    [
        (Order(["python", "my train.py"]), "--nodes node2,node3 python 'my train.py'"),
        (Order(["a"], ranks=2, push=True), "--nodes node2,node3 -n 2 --push a"),
        (Order(["a"], ranks=6), "--nodes node2,node3 -n 4 a"),
        (Order(["a"], nodes=("node1", "node3"), per_node=True), "--nodes node3 --per-node a"),
        (Order(["a"], nodes=("node1",)), None),
    ],
)
def test_it_names_the_node_the_finding_and_the_command_without_it(order, command):
    lines = refusal(SICK, order, MEMBERS).splitlines()
    assert lines[:2] == ["error: gpu-ecc on node1: GPU 1 has errors.", "    Reset it."]
    assert lines[2:-1] == ([f"To start without node1: ringup run {command}"] if command else [])
