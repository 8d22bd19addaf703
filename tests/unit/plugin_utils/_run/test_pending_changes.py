import pytest

from plugins.plugin_utils._plan.mode import Mode
from plugins.plugin_utils._run.pending_changes import record, summary
from plugins.plugin_utils._run.run import Run


@pytest.fixture
def run(tmp_path):
    run = Run(tmp_path / "store")
    run.begin(Mode.SITE, ["node1", "node2", "node3"], None)
    return run


def writes(run, host, role, *paths):
    record(run, host, role, "Write the files", {"changed_paths": list(paths)})


def test_no_change_is_said_so(run):
    assert summary(run) == "Nothing would change."


def test_hosts_with_the_same_changes_share_an_entry(run):
    for host in ("node3", "node1"):
        writes(run, host, "ssh", "/a")
    writes(run, "node2", "ssh", "/a", "/b")
    record(run, "node2", "ssh", "Start the sshd", {"done": ["restart ringup-sshd"]})
    record(run, "node2", "limits", "Raise the limits", {})
    assert summary(run).splitlines() == [
        "Would change:",
        "  ssh on node1, node3",
        "    write /a",
        "  ssh on node2",
        "    restart ringup-sshd",
        "    write /a, /b",
        "  limits on node2",
        "    raise the limits",
    ]


def test_a_file_that_two_roles_write_is_told_once(run):
    writes(run, "node1", "ssh", "/roster")
    writes(run, "node1", "openmpi", "/roster")
    assert summary(run) == "Would change:\n  ssh on node1\n    write /roster"


def test_many_files_take_one_short_line(run):
    writes(run, "node1", "ssh", *(f"/file{number}" for number in range(30)))
    *_, line = summary(run).splitlines()
    assert (line.startswith("    write /file0, "), line.endswith(" more"), line.count("/") <= 4) == (True, True, True)


def test_the_roles_are_in_the_order_of_the_run_though_the_first_host_skips_one(run):
    writes(run, "node2", "ssh", "/keys")
    for host in ("node1", "node2"):
        writes(run, host, "openmpi", "/hostfile")
    assert [line.split()[0] for line in summary(run).splitlines() if " on " in line] == ["ssh", "openmpi"]
