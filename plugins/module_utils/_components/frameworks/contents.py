"""What lies in an environment: whether its packages are whole, and which programs it offers."""

from __future__ import annotations

import csv
import glob
import os
import re
from collections.abc import Mapping
from typing import Any

from ..._base import files

# The environment's own, and those for which we have a wrapper.
_NOT_OFFERED = re.compile(r"(python|pip)[\d.]*|python-\w+|[aA]ctivate.*|horovodrun.*|mpi(run|exec|cc|cxx)|ringup")
# The mark of an environment that has passed its checks.
READY = ".ringup-ready"
# It names the packages of a repair that has not passed its checks yet.
MENDING = ".ringup-mending"


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _lacks_a_file(info: str) -> bool:
    rows, site = list(csv.reader(files.peek(f"{info}/RECORD").splitlines())), os.path.dirname(info)
    return not rows or any(not os.path.lexists(f"{site}/{row[0]}") for row in rows if not row[0].endswith(".pyc"))


def damaged(environment: Mapping[str, Any]) -> list[str]:
    """The packages that are gone, have another version, or lack a file. `environment` is as the state file has it."""
    found = {}
    for info in glob.glob(f"{environment['path']}/lib/python*/site-packages/*.dist-info"):
        name, _, version = os.path.basename(info).removesuffix(".dist-info").partition("-")
        found[canonical(name), canonical(version)] = info
    wanted = [
        (canonical(name), canonical(version)) for name, version in (pin.split("==") for pin in environment["pins"])
    ]
    if environment.get("horovod", True):
        wanted.append(next((one for one in found if one[0] == "horovod"), ("horovod", "")))
    unchecked = files.peek(f"{environment['path']}/{MENDING}").split()
    return [one[0] for one in wanted if one[0] in unchecked or one not in found or _lacks_a_file(found[one])]


def programs(venv: str) -> list[str]:
    """Those that the packages brought."""
    found = [path for path in glob.glob(f"{venv}/bin/*") if os.path.isfile(path) and os.access(path, os.X_OK)]
    return sorted(name for name in map(os.path.basename, found) if not _NOT_OFFERED.fullmatch(name))
