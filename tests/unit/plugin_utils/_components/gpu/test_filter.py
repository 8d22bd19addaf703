import json
import subprocess
import sys

import pytest
from ansible.errors import AnsibleFilterError
from support.lab import ROOT

from plugins.filter.gpu_stack import gpu_stack


def host(*gpus, **more):
    return {"distribution": "Ubuntu", "version": "24.04", "architecture": "x86_64", "gpus": list(gpus), **more}


@pytest.mark.parametrize(
    ("facts", "pins", "cuda", "branch"),
    [
        (host("2330", distribution="debian", version="12.5", architecture="AMD64"), {}, "13.0", 580),
        (host("2330", distribution="UBUNTU", version=24.04, architecture="arm64"), {}, "13.0", 580),
        (host("2330", distribution="Debian", version=13), {}, "13.1", 595),
        (host(2330, 2901), {}, "13.0", 580),
        (host(0x2330, 0x1DB6), {}, "12.9", 580),
        (host("2330"), {"cuda": 12}, "12.9", 580),
        (host("2330"), {"cuda": "12.8.1", "nccl": 2.27}, "12.8", 580),
        (host("2330"), {"cuda_version": 13.2, "modules": None}, "13.2", 595),
        (host("2330"), {"driver_branch": "570", "source": "NVIDIA"}, "12.8", 570),
        (host("2330", driver="535.183.01"), {}, "12.0", 535),
    ],
)
def test_input_as_facts_give_it(facts, pins, cuda, branch):
    stack = gpu_stack({"a": facts}, **pins)
    assert (stack["cuda"], stack["nodes"]["a"]["driver_branch"], stack["warnings"]) == (cuda, branch, [])


@pytest.mark.parametrize(("word", "meant"), [("Yes", True), (1, True), ("off", False), (False, False)])
def test_true_and_false_as_ansible_spells_them(word, meant):
    assert gpu_stack({"a": host("2330", nvswitch=word)})["nodes"]["a"]["fabric_manager"] is meant


def test_the_result_is_plain_data():
    stack = gpu_stack({"a": host("4000"), "b": {}})
    assert json.loads(json.dumps(stack)) == stack
    assert [one[:11] for one in stack["warnings"]] == ["a: GPU 4000"]


@pytest.mark.parametrize(
    ("hosts", "pins", "words"),
    [
        ({"old": host("102d"), "new": host("2901")}, {}, "old, new: "),
        ({f"n{n}": host("1db6") for n in range(12)}, {"cuda": 13}, "n11: CUDA 13"),
        (["a"], {}, "not a mapping"),
        ({"a": "2330"}, {}, "a: "),
        ({"a": host(None)}, {}, "a: 'None'"),
        ({"a": host() | {"gpus": 8}}, {}, "a: gpus is 8"),
        ({"a": {"gpus": ["2330"]}}, {}, "a: There is no GPU stack"),
        ({"a": host("2330", nvswitch="maybe")}, {}, "nvswitch is 'maybe', and must be true or false"),
        ({}, {"cdua": 12}, "no option cdua"),
        ({}, {"driver_branch": "new"}, "driver_branch is 'new'"),
        ({}, {"cuda": 12, "cuda_version": 13}, "differ"),
    ],
)
def test_errors(hosts, pins, words):
    with pytest.raises(AnsibleFilterError, match=words):
        gpu_stack(hosts, **pins)


def test_ansible_doc_reads_it():
    command = [sys.executable, "-m", "ansible", "doc", "--json", "--type", "filter", "ringup.cluster.gpu_stack"]
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    assert "driver_branch" in json.loads(done.stdout)["ringup.cluster.gpu_stack"]["doc"]["options"]
