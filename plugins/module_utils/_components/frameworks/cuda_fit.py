"""Whether a framework's build supports the cluster's CUDA and GPUs."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from ..._base.background import announce
from ..._base.commands import must
from ..._base.errors import NodeError
from .recipe import Recipe

_ASK_TENSORFLOW = "import tensorflow as tf; print(tf.sysconfig.get_build_info().get('cuda_version'))"
_ASK_TORCH = (
    "import json, torch; print(json.dumps([torch.version.cuda, getattr(torch._C, '_cuda_getArchFlags', str)()]))"
)


def unsupported(capabilities: Sequence[str], arch_flags: str) -> list[str]:
    """The compute capabilities that a build cannot run on. Binary code serves the later ones of its major version."""
    binary, ptx = ([int(n) for n in re.findall(rf"{kind}_(\d+)", arch_flags)] for kind in ("sm", "compute"))

    def runs_on(number: int) -> bool:
        return any(one // 10 == number // 10 and one <= number for one in binary) or any(one <= number for one in ptx)

    return [one for one in capabilities if not runs_on(int(one.replace(".", "")))]


def _check_torch(recipe: Recipe, venv: str) -> None:
    cuda, flags = json.loads(must([f"{venv}/bin/python", "-c", _ASK_TORCH], 600).splitlines()[-1])
    lacking = unsupported(recipe.target["capabilities"].split(), flags or "")
    if lacking or str(cuda).split(".")[0] != recipe.target["cuda"].split(".")[0]:
        raise NodeError(
            f"This PyTorch is built for CUDA {cuda} and {flags or 'no GPU'}, but the cluster has CUDA "
            f"{recipe.target['cuda']} and GPUs of capability {recipe.target['capabilities']}. "
            "Set ringup_pytorch_version.",
            finding="horovod-build",
        )


def _check_tensorflow(recipe: Recipe, venv: str) -> None:
    cuda = must([f"{venv}/bin/python", "-c", _ASK_TENSORFLOW], 600).split()[-1].split(".")[0]
    if cuda != recipe.target["cuda"].split(".")[0]:
        raise NodeError(
            f"This TensorFlow is built for CUDA {cuda}, but the cluster has CUDA {recipe.target['cuda']}. "
            "Set ringup_cuda_version or ringup_tensorflow_version.",
            finding="horovod-build",
        )


def check(recipe: Recipe, venv: str) -> None:
    if recipe.target["cuda"]:
        announce("checking that the framework fits the cluster's CUDA")
        if recipe.framework == "pytorch":
            _check_torch(recipe, venv)
        else:
            _check_tensorflow(recipe, venv)
