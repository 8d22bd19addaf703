"""A node's Open MPI: the distribution's, or one under a prefix."""

from __future__ import annotations

import os
import re

from .._base import paths
from .._base.commands import run
from .._base.files import peek, without_block
from .._base.mounts import network_source
from .._launch import mpi_prefix
from .._launch.hwloc import WITHOUT_GL
from .facts import Mpi
from .system import key_values

LAUNCHERS = ("mpirun", "mpiexec")


def is_free(name: str) -> bool:
    path = f"/usr/local/bin/{name}"
    return not os.path.lexists(path) or os.path.realpath(path).startswith(os.path.realpath(paths.JOB_BIN) + "/")


def _is_shared(folder: str) -> bool:
    read_only = os.path.isdir(folder) and os.statvfs(folder).f_flag & os.ST_RDONLY
    return bool(read_only or network_source(os.path.realpath(folder), peek("/proc/self/mountinfo")))


def _ask(prefix: str) -> tuple[str, dict[str, str]]:
    """The version, and the folders by kind."""
    ompi_info, env = [f"{prefix}/bin/ompi_info", "--parsable"], {**mpi_prefix.environment(prefix), **WITHOUT_GL}
    version = re.search(r"^ompi:version:full:(\S+)", run(ompi_info, 15, env=env).stdout, re.MULTILINE)
    told = run([*ompi_info, "--path", "all"], 10, env=env).stdout
    return version[1] if version else "", dict(re.findall(r"^path:(\w+):(.*)$", told, re.MULTILINE))


def mpi(prefix: str | None) -> Mpi:
    version, places = _ask(prefix) if prefix and os.access(f"{prefix}/bin/mpirun", os.X_OK) else ("", {})
    sysconfdir = places.get("sysconfdir", "/etc/openmpi")
    parameters: dict[str, str] = {}
    for path in (f"{sysconfdir}/openmpi-mca-params.conf", f"{sysconfdir}/prte-mca-params.conf"):
        parameters.update(key_values(without_block(peek(path), path)))
    return Mpi(
        version=version,
        sysconfdir=sysconfdir,
        libdir=places.get("libdir", ""),
        shared=bool(version) and _is_shared(sysconfdir),
        site_parameters=parameters,
        free_names=list(filter(is_free, LAUNCHERS)),
        variables=mpi_prefix.variables(prefix) if prefix and version else {},
        companions=mpi_prefix.companions(prefix) if prefix and version else [],
    )
