import pytest
from support.observations import observed
from support.surveys import node, plan

from plugins.module_utils._launch.allreduce import Allreduce
from plugins.module_utils._launch.result import SmokeResult
from plugins.plugin_utils._report.versions import versions


@pytest.mark.parametrize(
    ("backend", "name"),
    [
        ("nccl", "NCCL"),
        ("horovod-pytorch", "torch"),
        ("horovod-tensorflow", "tensorflow"),
        ("torch-gloo", "torch"),
        ("torch-nccl", "torch"),
    ],
)
def test_a_sweeps_version_is_listed_under_its_library(backend, name):
    libraries = {"node1": {"version": "2.13.0+cpu"}}
    sweep = SmokeResult(Allreduce(backend, 1, ["node1"], True, 0.0, []), None, {}, "", libraries)
    made = plan(node(1))
    found = versions(observed([node(1)], made, sweeps=[sweep]), made, "node1")
    assert [key for key, version in found.items() if version == "2.13.0"] == [name]
