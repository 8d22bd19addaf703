"""`tune` on node1 and node2, against a stand-in for NCCL that is slow by design. The tests build on each other."""

import json

import pytest
import yaml
from support import native
from support import standin_gpus as gpus

OWN_LINES = {"STANDIN_FAULT": "untuned"}


def play(lab, playbook, *arguments, **variables):
    return lab.play(playbook, *arguments, **{"ringup_hosts": "node1,node2", "ringup_nccl_conf": OWN_LINES, **variables})


def configure(lab, **variables):
    play(lab, "site", "--skip-tags=packages,smoke", ringup_cuda_toolkit=False, **variables).ended()


def equip(node, folder):
    """A GPU with a driver and an NCCL of the site's own."""
    for library in native.standin_gpu_libraries(folder):
        node.put(library, "/usr/lib")
    node.write("/usr/bin/nvidia-smi", gpus.NVIDIA_SMI.replace("VERSION", "595.71.05"))
    node.sh("chmod +x /usr/bin/nvidia-smi; ldconfig")
    gpus.plug(node.name, gpus.H100)
    gpus.write(node.name, "module/nvidia/version", "595.71.05")


@pytest.fixture(scope="module", autouse=True)
def one_gpu_node(lab, tmp_path_factory):
    """As test_nvidia.py leaves the lab, so that this file also runs alone."""
    if not lab.node2.host.exists("nvidia-smi"):
        play(lab, "site").ended()
        equip(lab.node2, tmp_path_factory.mktemp("libraries"))
        configure(lab)


@pytest.mark.parametrize(
    ("variables", "words"), [({"ringup_use_gpus": False}, "no node has a GPU"), ({}, "only one node has GPUs")]
)
def test_with_nothing_to_tune_it_says_why(lab, variables, words):
    played = play(lab, "tune", **variables).ended()
    assert (played.report["verdict"], words in played.output) == ("warn", True), played.output


def test_busy_gpus_are_left_alone(lab, tmp_path):
    equip(lab.node1, tmp_path)
    configure(lab)
    with lab.node2.broken("echo GPU-node2-0 > /run/standin-busy", "rm /run/standin-busy"):
        played = play(lab, "tune").ended()
    assert [played.finding(kind)["hosts"] for kind in ("busy", "not-tuned")] == [["node2"], ["node2"]]
    assert not list((lab.folder / "report").glob("tuning-*"))


def test_check_mode_launches_nothing(lab):
    played = play(lab, "tune", "--check").ended()
    assert (played.report, "Searching" in played.output) == (None, False)


def test_settings_that_help_only_together_are_found_past_a_hang_and_no_node_changes(lab):
    before = [node.snapshot() for node in lab.nodes]
    played = play(lab, "tune").ended()
    assert "tuning-1.yml" in played.finding("tuned")["fix"]
    assert "after (GB/s)" in played.output
    assert "NCCL_SOCKET_NTHREADS=8" in played.finding("candidate-dropped")["evidence"]
    assert json.loads((lab.folder / "report/tuning-1.json").read_text())["winner"]["evidence"]["gain"] > 2
    assert set(played.changed.values()) == {0}
    assert [node.snapshot() for node in lab.nodes] == before
    lab.assert_nothing_left()


def test_site_applies_the_winner_and_then_there_is_no_change(lab):
    path = lab.folder / "report/tuning-1.yml"
    text = path.read_text()
    winner = yaml.safe_load(text)
    lines = {f"{name}={value}" for name, value in winner["ringup_nccl_conf"].items()}
    assert {line.split("=")[0] for line in lines} >= {*OWN_LINES, "NCCL_SOCKET_NTHREADS", "NCCL_BUFFSIZE"}
    configure(lab, keep_reports=True, **winner)
    assert lines <= set(lab.node2.read("/etc/nccl.conf").splitlines())
    assert "No change" in play(lab, "tune", keep_reports=True, **winner).ended().output
    assert (list(path.parent.glob("*.yml")), path.read_text()) == ([path], text)
    lab.assert_nothing_left()
