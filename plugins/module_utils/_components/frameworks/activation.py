"""Which environments are in use, and what a job finds of them on its PATH."""

from __future__ import annotations

import glob
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ..._base import files, paths
from ..._base.ports import process_ids
from .. import config_files, guard
from ..config_files import Entry
from . import contents

_STARTER = "#!/bin/sh\n# Written by ringup.cluster.\nexec "


def installed() -> dict[str, dict[str, Any]]:
    """The environments in use that are still there, by framework."""
    state = files.read_state(paths.FRAMEWORKS_STATE, paths.FRAMEWORKS_FORMAT).get("environments", {})
    return {name: one for name, one in state.items() if os.path.exists(f"{one['path']}/{contents.READY}")}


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
                guard.remove(f"{folder}/{contents.READY}")
                guard.remove_tree(folder)
    return changes
