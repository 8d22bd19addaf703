"""Making a framework's virtual environment beside the one in use, and mending one that has lost a package."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..._base import files, paths
from ..._base.background import announce
from ..._base.errors import NodeError
from ..._transfer.cargo import Cargo, sha256
from .. import guard
from . import bytecode, contents
from .recipe import Recipe, pins_of
from .tools import PYTHON, must_log, pip
from .verification import verify

# With Keras 3, training can end without an error while the ranks' weights differ.
_LEGACY_KERAS = "import os; os.environ.setdefault('TF_USE_LEGACY_KERAS', '1')\n"
_FILLED = ".ringup-filled"


def _checked(recipe: Recipe, wheels: Mapping[str, str]) -> list[str]:
    cargo = Cargo(f"{recipe.work}/wheels", dict(wheels), {})
    if broken := [name for name in wheels if not cargo.has(name)]:
        raise NodeError(f"{broken[0]} did not arrive whole. Check the free space under {paths.CACHE}, and run again.")
    return list(map(cargo.path, wheels))


def _install(recipe: Recipe, venv: str, wheels: Mapping[str, str], what: str) -> None:
    announce(f"installing {what}")
    command = pip(
        f"{venv}/bin/python",
        "install",
        "--no-index",
        "--no-deps",
        "--no-compile",
        "--force-reinstall",
        *_checked(recipe, wheels),
    )
    must_log("The wheels cannot be installed", command, {"PIP_CONFIG_FILE": os.devnull, "TMPDIR": recipe.work})


def fill(recipe: Recipe, wheels: Mapping[str, str]) -> None:
    """Make the environment, and install all wheels but Horovod's."""
    venv = recipe.environment(pins_of(dict(wheels)))
    if os.path.exists(f"{venv}/{_FILLED}"):
        return
    announce("making the virtual environment")
    guard.check_folder(venv)
    files.make_folders(paths.ENVIRONMENTS)
    must_log("No virtual environment can be made", [PYTHON, "-m", "venv", "--clear", venv])
    _install(
        recipe,
        venv,
        {name: checksum for name, checksum in wheels.items() if not name.startswith("horovod-")},
        "the framework",
    )
    if recipe.framework == "tensorflow":
        guard.write(f"{glob.glob(f'{venv}/lib/python*/site-packages')[0]}/ringup-keras.pth", _LEGACY_KERAS)
    guard.write(f"{venv}/{_FILLED}", "")


def _mend(recipe: Recipe, venv: str, wheels: Mapping[str, str], damaged: Sequence[str]) -> None:
    """In place, since jobs may run from it, and the other nodes have it under this name."""
    guard.write(f"{venv}/{contents.MENDING}", " ".join(damaged))
    # pip refuses to replace a package whose list of files is gone.
    for info in glob.glob(f"{venv}/lib/python*/site-packages/*.dist-info"):
        if contents.canonical(os.path.basename(info).split("-")[0]) in damaged and not os.path.exists(f"{info}/RECORD"):
            guard.remove_tree(info)
    must_log("pip cannot be restored", [PYTHON, "-m", "venv", venv])
    due = {name: checksum for name, checksum in wheels.items() if contents.canonical(name.split("-")[0]) in damaged}
    _install(recipe, venv, due, ", ".join(damaged))


def pack_bytecode(recipe: Recipe, wheels: Mapping[str, str]) -> dict[str, Any]:
    """Nothing is packed of an environment that has been in use, since someone may have edited it."""
    venv, archive = recipe.environment(pins_of(dict(wheels))), f"{recipe.work}/wheels/{bytecode.ARCHIVE}"
    if os.path.exists(f"{venv}/{contents.READY}"):
        return {"wheels": {}}
    fill(recipe, wheels)
    bytecode.compile_all(venv)
    bytecode.pack(venv, archive)
    return {"wheels": {bytecode.ARCHIVE: sha256(archive)}}


def stage(recipe: Recipe, cargo: Mapping[str, str]) -> dict[str, Any]:
    """`cargo` holds the wheels, and their bytecode if the cache has it."""
    wheels = {name: checksum for name, checksum in cargo.items() if name != bytecode.ARCHIVE}
    pins = pins_of(dict(wheels))
    venv = recipe.environment(pins)
    described = {"recipe": recipe.key, "path": venv, "pins": pins, **({} if recipe.has_horovod else {"horovod": False})}
    if not os.path.exists(f"{venv}/{contents.READY}"):
        fill(recipe, wheels)
        if horovod := {name: checksum for name, checksum in wheels.items() if name.startswith("horovod-")}:
            _install(recipe, venv, horovod, "Horovod")
        for archive in _checked(recipe, {name: cargo[name] for name in cargo.keys() - wheels.keys()}):
            bytecode.unpack(archive, venv)
    elif damaged := contents.damaged(described):
        _mend(recipe, venv, wheels, damaged)
    else:
        return {"environment": described}
    bytecode.compile_all(venv)
    verify(recipe, venv)
    announce("writing the environment to disk")
    # After a power cut, the ready mark must not exist without the files.
    must_log("The environment cannot be written", ["sync", "--file-system", venv])
    guard.write(f"{venv}/{contents.READY}", "")
    guard.remove(f"{venv}/{contents.MENDING}")
    return {"environment": described}
