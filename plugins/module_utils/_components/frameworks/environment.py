"""A framework's virtual environment. A new one is made beside the one in use, and takes over only when it works."""

from __future__ import annotations

import glob
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ..._base import files, paths
from ..._base.background import announce
from ..._base.errors import NodeError
from ..._base.ports import process_ids
from ..._transfer.cargo import Cargo, sha256
from .. import config_files, guard
from ..config_files import Entry
from . import bytecode, contents
from .recipe import Recipe, pins_of
from .tools import PYTHON, must_log, pip
from .verification import verify

# With Keras 3, training can end without an error while the ranks' weights differ.
_LEGACY_KERAS = "import os; os.environ.setdefault('TF_USE_LEGACY_KERAS', '1')\n"
_FILLED, _READY = ".ringup-filled", ".ringup-ready"
_STARTER = "#!/bin/sh\n# Written by ringup.cluster.\nexec "


def installed() -> dict[str, dict[str, Any]]:
    """The environments in use that are still there, by framework."""
    state = files.read_state(paths.FRAMEWORKS_STATE, paths.FRAMEWORKS_FORMAT).get("environments", {})
    return {name: one for name, one in state.items() if os.path.exists(f"{one['path']}/{_READY}")}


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
    if os.path.exists(f"{venv}/{_READY}"):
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
    if not os.path.exists(f"{venv}/{_READY}"):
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
    guard.write(f"{venv}/{_READY}", "")
    guard.remove(f"{venv}/{contents.MENDING}")
    return {"environment": described}


def _in_use() -> set[str]:
    """The environments that a process was started from, or has loaded a library of."""
    texts = (files.peek(f"/proc/{pid}/{part}") for pid in process_ids() for part in ("cmdline", "maps"))
    return {path for text in texts for path in re.findall(rf"{paths.ENVIRONMENTS}/[\w-]+", text)}


def _starter(path: str, program: str) -> Entry:
    script = f'{_STARTER}{shlex.quote(program)} "$@"\n'
    return Entry(path, content=script, mode="0755", program=True)


def _horovodrun(path: str, is_wanted: bool) -> Entry:
    return Entry(path, link="mpirun") if is_wanted else Entry(path, absent=True, program=True)


def _programs(environments: Mapping[str, dict[str, Any]], default: str) -> list[Entry]:
    """All that a job finds of the environments on its PATH. Where two have one name, the default's wins."""
    starters = {}
    for name in sorted(environments, key=lambda name: name == default):
        venv = environments[name]["path"]
        starters.update({f"{paths.JOB_BIN}/{one}": f"{venv}/bin/{one}" for one in contents.programs(venv)})
        for path in (f"{paths.JOB_BIN}/python", f"{paths.JOB_BIN}/python-{name}", f"{paths.OPT}/{name}/python"):
            starters[path] = f"{venv}/bin/python"
    others = sorted(set(glob.glob(f"{paths.JOB_BIN}/*")) - set(starters))
    stale = [path for path in others if files.peek(path).startswith(f"{_STARTER}{paths.ENVIRONMENTS}/")]
    return [
        *(_starter(path, program) for path, program in starters.items()),
        *(Entry(path, absent=True, program=True) for path in stale),
    ]


def _launchers(environments: Mapping[str, dict[str, Any]], default: str) -> list[Entry]:
    has_horovod = {name: one.get("horovod", True) for name, one in environments.items()}
    entries = [_horovodrun(f"{paths.JOB_BIN}/horovodrun-{name}", has) for name, has in has_horovod.items()]
    ours, link = f"{paths.JOB_BIN}/horovodrun", f"{paths.LOCAL_BIN}/horovodrun"
    entries.append(_horovodrun(ours, has_horovod[default]))
    if has_horovod[default] and not os.path.lexists(link):
        entries.append(Entry(link, link=ours))
    elif not has_horovod[default] and os.path.islink(link) and os.readlink(link) == ours:
        entries.append(Entry(link, absent=True, program=True))
    return entries


def activate(staged: Mapping[str, dict[str, Any]], order: Sequence[str], check_mode: bool) -> list[config_files.Change]:
    """Put the staged environments in use. `python` and `horovodrun` are those of the first framework in `order`."""
    environments = {**installed(), **staged}
    default = next((name for name in order if name in environments), None)
    if default is None:
        return []
    state = files.state_text(paths.FRAMEWORKS_FORMAT, default=default, environments=environments)
    entries = [*_programs(environments, default), *_launchers(environments, default)]
    changes = config_files.apply([*entries, Entry(paths.FRAMEWORKS_STATE, content=state, program=True)], check_mode)
    if staged and not check_mode:
        keep = {one["path"] for one in environments.values()} | _in_use()
        for name in staged:
            for folder in {*glob.glob(f"{paths.ENVIRONMENTS}/{name}-*"), *glob.glob(f"{paths.CACHE}/{name}-*")} - keep:
                guard.remove(f"{folder}/{_READY}")
                guard.remove_tree(folder)
    return changes
