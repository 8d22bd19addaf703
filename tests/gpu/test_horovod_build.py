"""What the rig's build of Horovod can show without a GPU."""

import importlib
from pathlib import Path


def test_the_recipe_suits_the_machines_own_pytorch_and_gpu(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    recipe = importlib.import_module("horovod_build").recipe_for("2.11.0+cu130", "13.0", "/usr/local/cuda-13.0", "9.0")
    variables = recipe.build_variables
    assert (variables["HOROVOD_GPU_OPERATIONS"], variables["HOROVOD_BUILD_CUDA_CC_LIST"]) == ("NCCL", "90")
    assert variables["HOROVOD_CUDA_HOME"] == "/usr/local/cuda-13.0"


def test_a_machine_with_gcc_14_gets_its_patch(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    patches_for = importlib.import_module("horovod_build").patches_for
    newer, older = (patches_for({"ID": "ubuntu", "VERSION_ID": version}) for version in ("26.04", "24.04"))
    assert newer.keys() - older.keys() == {"7-flatbuffers-span.patch"}
