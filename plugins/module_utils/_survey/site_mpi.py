"""The Open MPIs that a site or an image has brought, and what stands in the way of the distribution's."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Collection, Sequence

from .._base import job_user
from .._base.errors import NodeError
from .._base.files import peek
from .._base.parallel import within
from .._checks.launch_trial import shells
from .._platform.debian import apt
from .facts import MpiInLogin, SiteMpi
from .mpi import mpi

# The best first. A rebuilt HPC-X fits the image that it was rebuilt on.
PLACES = (
    "/opt/hpcx*/hpcx-rebuild",
    "/opt/hpcx*/ompi",
    "/opt/hpcx*/ompi5",
    "/opt/amazon/openmpi",
    "/opt/amazon/openmpi5",
    "/usr/mpi/gcc/openmpi-*",
    "/opt/openmpi-*",
    "/usr/lib64/openmpi",
)
_PACKAGES = ("openmpi-bin", "openmpi-common", "libopenmpi-dev")
_MOST_LOGINS = 8
_SECONDS = 10


def prefixes(places: Sequence[str] = PLACES) -> list[str]:
    """Within a place, the newest first. A name that a shell would misread is passed over."""
    found = [path for place in places for path in sorted(glob.glob(place), key=apt.version_key, reverse=True)]
    return [path for path in found if re.fullmatch(r"[\w./+-]+", path) and os.access(f"{path}/bin/mpirun", os.X_OK)]


def blocker(status: str) -> str:
    """From dpkg's status file, an installed package beside which apt cannot install the distribution's Open MPI."""
    installed = apt.parse_status(status)
    if "openmpi-bin" in installed:
        return ""
    provided = set(installed)
    for stanza in status.split("\n\n"):
        fields = dict(re.findall(r"(?m)^(Package|Conflicts|Provides): (.*)$", stanza))
        if fields.get("Package") not in installed:
            continue
        # A conflict with a version is one with old releases, and does not match here.
        if any(name.strip() in _PACKAGES for name in fields.get("Conflicts", "").split(",")):
            return str(fields["Package"])
        provided.update(name.split()[0] for name in fields.get("Provides", "").split(",") if name.strip())
    # DOCA's UCX holds the files of libucx0, on which the distribution's Open MPI depends.
    return "ucx" if "ucx" in installed and "libucx0" not in provided else ""


def in_login(shell: shells.Shell, candidates: Sequence[str]) -> MpiInLogin:
    def among(folders: list[str]) -> list[str]:
        parents = [
            os.path.realpath(os.path.dirname(folder.rstrip("/"))) for folder in folders if folder.startswith("/")
        ]
        return list(dict.fromkeys(one for parent in parents for one in candidates if os.path.realpath(one) == parent))

    path = shell.path.split(":")
    ahead = path[: path.index("/usr/bin")] if "/usr/bin" in path else path
    return MpiInLogin(bool(shell.mpirun), among(ahead), among(shell.library_path.split(":")))


def _logins(users: Collection[str], candidates: Sequence[str]) -> dict[str, MpiInLogin]:
    """Of the users whom this process may act as, and whose shell answers."""

    def look(name: str) -> shells.Shell | None:
        try:
            return shells.in_shell(job_user.lookup(name), prompt=False, timeout=_SECONDS)
        except NodeError:
            return None

    found = within(_SECONDS + 3, look, list(users)[:_MOST_LOGINS])
    return {name: in_login(shell, candidates) for name, shell in found.items() if shell and shell.answered}


def site_mpi(users: Collection[str]) -> SiteMpi:
    found = prefixes()
    return SiteMpi(
        candidates={prefix: mpi(prefix) for prefix in found},
        order=found,
        blocker=blocker(peek(apt.STATUS)),
        logins=_logins(users, found) if found else {},
    )
