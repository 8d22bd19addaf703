"""What a new environment must pass before anyone is switched to it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..._base.background import announce
from ..._base.commands import run, tail
from ..._base.errors import NodeError
from ..._launch import mpi_prefix
from . import cuda_fit
from .contents import canonical
from .recipe import Recipe
from .tools import pip

_FRAMEWORK = {"pytorch": ["torch"], "tensorflow": ["tensorflow", "tf_keras"]}
_HOROVOD = {"pytorch": ["horovod.torch.mpi_lib_v2"], "tensorflow": ["horovod.tensorflow.keras"]}
_IMPORT_SECONDS = 900
_MARK = "ringup imports "
# Arguments: modules, `--`, and packages. A package's modules are read from the list of its files.
IMPORT = f"""
import importlib, importlib.metadata, re, sys

def modules_of(package):
    try:
        files = importlib.metadata.files(package) or []
    except importlib.metadata.PackageNotFoundError:
        # Its requirement has a marker that leaves this platform out.
        return []
    code = [one.parts for one in files if one.suffix in (".py", ".so")]
    names = {{parts[0].partition(".")[0] for parts in code if len(parts) == 1 or parts[1:] == ("__init__.py",)}}
    same = [name for name in names if name.lower() == package]
    stray = r"_.*|lib.*|setup|conftest|(test|doc|example|benchmark|script|tool)s?"
    return same or sorted(name for name in names if name.isidentifier() and not re.fullmatch(stray, name))

at = sys.argv.index("--")
wanted = sys.argv[1:at] + [name for package in sys.argv[at + 1 :] for name in modules_of(package)]
del sys.argv[1:]
for name in wanted:
    print("\\n{_MARK}" + name, flush=True)
    try:
        importlib.import_module(name)
    except (ImportError, OSError) as error:
        # A head without GPUs, an image's build and a node before its reboot have no driver.
        if not re.search(r"lib(cuda|nvidia-ml)\\.so.*cannot open", str(error)):
            raise
"""


def package_names(requirements: Sequence[str]) -> list[str]:
    """A bare URL or path names no package."""
    found = (re.match(r"\s*([A-Za-z0-9][\w.-]*)\s*($|[\[<>=!~;@(])", one) for one in requirements)
    return [canonical(one[1]) for one in found if one]


def complaints(told: str, alone: Sequence[str]) -> list[str]:
    """Of `pip check`. Those in `alone` lack their dependencies on purpose, and some sound wheels have odd tags."""
    lines = [line for line in told.splitlines() if line.strip() and "is not supported on this platform" not in line]
    excused = package_names(alone)
    return [line for line in lines if not (canonical(line.split()[0]) in excused and "is not installed" in line)]


def _refusal(what: str) -> NodeError:
    return NodeError(
        f"The environment does not work: {what} Choose versions in ringup_pip_packages that fit each other and "
        "the framework, or add a missing library to ringup_system_packages.",
        finding="python-env-broken",
    )


def verify(recipe: Recipe, venv: str) -> None:
    python = f"{venv}/bin/python"
    announce("checking the packages' requirements")
    checked = run(pip(python, "check"), 600)
    told = checked.stdout or checked.stderr
    if checked.timed_out or checked.status < 0 or not (checked.ok or told.strip()):
        raise NodeError(f"pip check did not finish in {venv} (status {checked.status}). Run site again.")
    if not checked.ok and (lines := complaints(told, recipe.alone)):
        raise _refusal(f"pip check says: {' '.join(lines[:4])}")
    announce("checking that the packages can be imported")
    modules = _FRAMEWORK[recipe.framework] + (_HOROVOD[recipe.framework] if recipe.has_horovod else [])
    for_mpi = mpi_prefix.environment(prefix) if (prefix := recipe.target.get("mpi_prefix")) else {}
    command = [python, "-I", "-c", IMPORT, *modules, "--", *package_names(recipe.packages)]
    imported = run(command, _IMPORT_SECONDS, env=for_mpi)
    if not imported.ok:
        name = imported.stdout.rpartition(_MARK)[2].partition("\n")[0]
        how = "it hangs" if imported.timed_out else tail(imported.stderr, 1) or f"it ends with {imported.status}"
        raise _refusal(f"`import {name}` fails: {how[:400].rstrip('.')}.")
    # With Horovod, the builder has asked this before it compiled.
    if not recipe.has_horovod:
        cuda_fit.check(recipe, venv)
