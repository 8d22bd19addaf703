"""Which hosts the playbooks visit, and how many at a time. Every node is a closed port on loopback."""

import json

import pytest

GROUPS = "[cluster]\nnode[1:4]\n[old]\nnode4\n"
# No node answers, so no play would have anything to do, and none would get hosts.
ALL_STAGES_DUE = """
from ansible.plugins.callback import CallbackBase
from ansible_collections.ringup.cluster.plugins.plugin_utils._run import stages

stages.is_due = lambda run, stage: True

class CallbackModule(CallbackBase):
    pass
"""


@pytest.mark.parametrize(
    ("variables", "arguments", "batches"),
    [
        ("", [], 1),
        ("", ["-e", "ringup_serial=2"], 2),
        ("[cluster:vars]\nringup_serial=1", [], 4),
        ("[cluster:vars]\nringup_serial=2\n[old:vars]\nringup_serial=25%", [], 4),
    ],
    ids=["all at once", "on the command line", "in the inventory", "the smallest of several"],
)
def test_serial_counts_wherever_it_is_set(play, tmp_path, variables, arguments, batches):
    (tmp_path / "all_stages_due.py").write_text(ALL_STAGES_DUE)
    env = {"ANSIBLE_CALLBACK_PLUGINS": str(tmp_path)}
    output = play("ringup.cluster.site", GROUPS + variables, *arguments, env=env).stdout
    plays = (
        "Prepare the hosts of the containers",
        "Set up the limits, SSH, the firewall, Open MPI and nccl.conf",
        "Install the GPU stack",
    )
    assert [output.count(f"PLAY [{name}]") for name in plays] == [batches] * 3, output


@pytest.mark.parametrize(
    ("playbook", "groups", "hosts"),
    [("remove", GROUPS, "node1, node2, node3"), ("site", "[old]\nnode4\n", "node4")],
    ids=["the plays would take too many", "the plays would take none"],
)
def test_members_that_only_the_inventory_chooses_are_refused(play, playbook, groups, hosts):
    done = play(f"ringup.cluster.{playbook}", groups + "[all:vars]\nringup_hosts=old")
    assert (done.returncode, done.stdout.count("PLAY [")) == (2, 1), done.stdout
    assert f"{hosts}: The inventory sets ringup_hosts to old" in done.stdout
    assert "Give -e ringup_hosts=old." in done.stdout


@pytest.mark.parametrize("way", ["-e", "import", "inventory and --limit"])
def test_the_plays_visit_the_chosen_members(play, tmp_path, way):
    imported = [{"import_playbook": "ringup.cluster.remove", "vars": {"ringup_hosts": "old"}}]
    (tmp_path / "own.yml").write_text(json.dumps(imported))
    arguments = {
        "-e": ("ringup.cluster.remove", GROUPS, "-e", "ringup_hosts=old"),
        "import": ("own.yml", GROUPS),
        "inventory and --limit": ("ringup.cluster.remove", GROUPS + "[all:vars]\nringup_hosts=old", "--limit=old"),
    }
    output = play(*arguments[way]).stdout
    assert [n for n in range(1, 5) if f"[node{n}]: UNREACHABLE" in output] == [4], output
