"""What the rig's build of Horovod can show without a GPU."""

import importlib
from pathlib import Path

import pytest

from plugins.plugin_utils._components.frameworks import recipes


@pytest.fixture
def recipe_on(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    recipe_for = importlib.import_module("horovod_build").recipe_for
    return lambda **release: recipe_for(release, "2.11.0+cu130", "13.0", "/usr/local/cuda-13.0", "9.0")


def test_the_recipe_suits_the_machines_own_pytorch_and_gpu_on_any_distribution(recipe_on):
    variables = recipe_on(ID="arch").build_variables
    assert (variables["HOROVOD_GPU_OPERATIONS"], variables["HOROVOD_BUILD_CUDA_CC_LIST"]) == ("NCCL", "90")
    assert variables["HOROVOD_CUDA_HOME"] == "/usr/local/cuda-13.0"


def test_a_machine_with_gcc_14_gets_its_patch(recipe_on):
    newer, older = (
        recipes.patches(recipe_on(ID="ubuntu", VERSION_ID=version).target["platform"]) for version in ("26.04", "24.04")
    )
    assert newer.keys() - older.keys() == {"7-flatbuffers-span.patch"}
