"""Compile Horovod with NCCL against this Python's own PyTorch, as the role would, and unpack it into WORK/python.

python3 horovod_build.py WORK > LOG
"""

import os
import shutil
import sys
import zipfile
from pathlib import Path

import rig
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from plugins.module_utils._components.frameworks.build import compile_source
from plugins.module_utils._transfer.cargo import sha256
from plugins.plugin_utils._components.frameworks import recipes
from plugins.plugin_utils._settings.settings import Settings


def main(work):
    archive = str(next(rig.KIT.glob("horovod-*.tar.gz")))
    assert recipes.SOURCE.endswith(f"sha256:{sha256(archive)}")
    capability = "{}.{}".format(*torch.cuda.get_device_capability())
    cuda_home = str(Path(shutil.which("nvcc")).resolve().parents[1])
    kind = recipes.Kind("", "", os.uname().machine, "", frozenset())
    recipe = recipes.recipe("pytorch", kind, recipes.Gpus(torch.version.cuda, cuda_home, {capability: []}), Settings())
    (work / "horovod").mkdir()
    with zipfile.ZipFile(
        compile_source(recipe, sys.executable, archive, recipes.patches(), str(work / "horovod"))
    ) as wheel:
        wheel.extractall(work / "python")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
