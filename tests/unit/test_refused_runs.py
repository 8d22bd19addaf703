"""Ways to start a playbook that could lose its verdict or a part of the cluster. No node can be reached."""

import json

import pytest

from plugins.plugin_utils._ansible.inventory import unreadable

SMOKE = "ringup.cluster.run_smoke"
INI = "[cluster]\nnode1\nnode2\n"


def report(tmp_path):
    return json.loads((tmp_path / "reports/latest/report.json").read_text())


def test_the_free_strategy_in_the_environment_gives_one_verdict(play, tmp_path):
    done = play(SMOKE, INI, env={"ANSIBLE_STRATEGY": "free"})
    assert (done.returncode, done.stdout.count("Verdict:")) == (2, 1), done.stdout
    findings = report(tmp_path)["findings"]
    assert {(one["id"], *one["hosts"]) for one in findings} == {("node-unreachable", "node1", "node2")}


def test_a_users_own_free_play_is_refused_before_any_node_is_called(play, tmp_path):
    own = {"hosts": "cluster", "gather_facts": False, "strategy": "free", "roles": ["ringup.cluster.limits"]}
    (tmp_path / "own.yml").write_text(json.dumps([own]))
    done = play("own.yml", INI)
    assert done.returncode == 2
    assert "The play has the strategy free" in done.stdout
    assert "Give the play `strategy: linear`." in done.stdout
    assert "UNREACHABLE" not in done.stdout


@pytest.mark.parametrize(
    ("playbook", "task"), [(SMOKE, "Report"), ("ringup.cluster.site", "Take the nodes that have left*")]
)
def test_a_late_start_is_refused_and_leaves_no_old_pass(play, tmp_path, playbook, task):
    (tmp_path / "reports/latest").mkdir(parents=True)
    (tmp_path / "reports/latest/report.json").write_text('{"verdict": "pass"}')
    done = play(playbook, INI, "--start-at-task", task)
    assert done.returncode != 0
    assert "--start-at-task leaves out the survey and the plan" in done.stdout + done.stderr
    assert report(tmp_path)["verdict"] == "fail"
    assert len(list(tmp_path.glob("reports/latest/history/*/report.json"))) == 1


def test_a_report_folder_that_cannot_be_made_names_its_variable(play, tmp_path):
    (tmp_path / "reports").write_text("a plain file")
    done = play(SMOKE, INI)
    assert (done.returncode, done.stdout.count("PLAY [")) == (2, 1), done.stdout
    assert "Set ringup_report_dir to a folder that you can write." in done.stdout


def assert_blames_the_inventory(done, tmp_path, name):
    assert (done.returncode, done.stdout.count("PLAY [")) == (2, 1), done.stdout
    assert "--limit" not in done.stdout
    [finding] = report(tmp_path)["findings"]
    assert (finding["id"], finding["evidence"]) == ("bad-inventory", f"The inventory {tmp_path / name} does not parse.")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hosts", "[cluster\nnode1"),
        ("hosts", "[cluster]\nnode1\nnode2 slots 4\nnode3"),
        ("hosts.yml", "cluster:\n  hosts:\n    node1:\n   node2:"),
        ("hosts.yml", "cluster:\n  hosts:\n    node1:\n  children:\n    more:\n      hosts: [node2]"),
    ],
    ids=["INI", "a part of INI", "YAML", "a part of YAML"],
)
def test_an_inventory_that_does_not_parse_is_the_cause(play, tmp_path, name, text):
    assert_blames_the_inventory(play(SMOKE, text, name=name), tmp_path, name)


@pytest.mark.parametrize("in_folder", [False, True])
def test_members_in_a_second_file_that_does_not_parse_are_not_taken_for_gone(play, tmp_path, in_folder):
    (tmp_path / "all").mkdir()
    (tmp_path / "all/more.yml").write_text("cluster:\n  hosts:\n    node3:\n   node4:\n")
    done = play(SMOKE, INI, name="all/hosts") if in_folder else play(SMOKE, INI, "-i", "all/more.yml")
    assert_blames_the_inventory(done, tmp_path, "all/more.yml")


def test_a_folder_without_members_does_not_hide_the_file_that_should_have_them():
    assert unreadable(["/site/all", "/site/hosts"], ["/site/all/other", None], [], False) == ["/site/hosts"]


def test_a_blank_file_or_a_stray_one_beside_the_members_is_no_fault(tmp_path):
    (tmp_path / "later.yml").write_text("---\n# No nodes yet.\n")
    (tmp_path / "NOTES").write_text("[ask Ann")
    hosts = str(tmp_path / "hosts")
    assert unreadable([str(tmp_path)], [hosts, None], [hosts], True) == []
