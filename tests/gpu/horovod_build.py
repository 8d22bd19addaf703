"""Compile Horovod with NCCL against this Python's own PyTorch, as the role would, and unpack it into WORK/python.

python3 horovod_build.py WORK > LOG
"""

import os
import platform
import shutil
import sys
import zipfile
from pathlib import Path

import rig

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from plugins.module_utils._components.frameworks.build import compile_source
from plugins.module_utils._transfer.cargo import sha256
from plugins.plugin_utils._components.frameworks import recipes
from plugins.plugin_utils._settings.settings import Settings


def recipe_for(release, torch_version, cuda, cuda_home, capability):
    """The version is pinned, since the role's own choice of a PyTorch needs a distribution that it supports."""
    kind = recipes.Kind(release["ID"].capitalize(), release.get("VERSION_ID", ""), os.uname().machine, "", frozenset())
    gpus = recipes.Gpus(cuda, cuda_home, {capability: []})
    return recipes.recipe("pytorch", kind, gpus, Settings(pytorch_version=torch_version))


def main(work):
    import torch

    archive = str(next(rig.KIT.glob("horovod-*.tar.gz")))
    assert recipes.SOURCE.endswith(f"sha256:{sha256(archive)}")
    capability = "{}.{}".format(*torch.cuda.get_device_capability())
    cuda_home = str(Path(shutil.which("nvcc")).resolve().parents[1])
    release = platform.freedesktop_os_release()
    recipe = recipe_for(release, str(torch.__version__), torch.version.cuda, cuda_home, capability)
    # The role's build sees only the system's PATH, and this machine may have its CMake from a wheel.
    os.environ["HOROVOD_CMAKE"] = shutil.which("cmake") or str(Path(sys.executable).with_name("cmake"))
    (work / "horovod").mkdir()
    patches = recipes.patches(recipe.target["platform"])
    with zipfile.ZipFile(compile_source(recipe, sys.executable, archive, patches, str(work / "horovod"))) as wheel:
        wheel.extractall(work / "python")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
