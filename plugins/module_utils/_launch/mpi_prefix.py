"""What an Open MPI outside the system's folders needs in order to run."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from .._base.commands import run

# HPC-X unpacks these beside its Open MPI.
_HPCX_LIBRARIES = ("ucx/lib", "ucx/lib/ucx", "hcoll/lib", "ucc/lib", "sharp/lib")
# Open MPI 4 and 5 put this in front of the library path of their remote daemons.
_PASSED_ON = ("OMPI_MCA_plm_rsh_pass_libpath", "PRTE_MCA_plm_ssh_pass_libpath")


def companions(prefix: str) -> list[str]:
    """The folders of the libraries that HPC-X ships beside the Open MPI in `prefix`."""
    bundle = os.path.dirname(os.path.realpath(prefix))
    # The folders go unquoted into commands and module files, so the resolved path must hold no special characters.
    if not (os.path.exists(f"{bundle}/hpcx-init.sh") and re.fullmatch(r"[\w./+-]+", bundle)):
        return []
    return [f"{bundle}/{name}" for name in _HPCX_LIBRARIES if os.path.isdir(f"{bundle}/{name}")]


def library_folders(prefix: str) -> list[str]:
    if prefix == "/usr":
        return []
    return [*filter(os.path.isdir, (f"{prefix}/lib", f"{prefix}/lib64")), *companions(prefix)]


def passed_on(folders: Sequence[str]) -> dict[str, str]:
    """Settings that add folders to the remote daemons' library path. By itself, mpirun adds only Open MPI's."""
    return dict.fromkeys(_PASSED_ON, ":".join(folders)) if folders else {}


def with_libraries(folders: Sequence[str], argv: Sequence[str]) -> list[str]:
    """`argv` with these folders first on its library path, even if a profile has put another MPI's there."""
    script = 'LD_LIBRARY_PATH="$0${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" exec "$@"'
    return ["/bin/sh", "-c", script, ":".join(folders), *argv] if folders else list(argv)


def _library_path(prefix: str) -> dict[str, str]:
    folders = [*library_folders(prefix), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {"LD_LIBRARY_PATH": ":".join(folders)} if folders else {}


def variables(prefix: str) -> dict[str, str]:
    """OPAL_PREFIX, if this Open MPI was moved after it was built. It cannot find its own files otherwise."""
    if not os.path.isdir(f"{prefix}/share/openmpi"):
        return {}
    ask = ["env", "-u", "OPAL_PREFIX", f"{prefix}/bin/ompi_info", "--parsable", "--path", "prefix"]
    built_for = run(ask, 10, env=_library_path(prefix)).stdout.partition("path:prefix:")[2].strip()
    is_in_place = built_for and os.path.realpath(built_for) == os.path.realpath(prefix)
    return {} if is_in_place else {"OPAL_PREFIX": prefix}


def environment(prefix: str) -> dict[str, str]:
    """All that a program of this Open MPI needs on this node."""
    return {**variables(prefix), **_library_path(prefix)}
