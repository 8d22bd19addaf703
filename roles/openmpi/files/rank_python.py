"""For the launcher: making `python` on every rank mean what it means to the caller.

Written by ringup.cluster.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Mapping, Sequence

# It holds same_python.sh under the names of these interpreters.
SAME_PYTHON = "/opt/ringup/same-python"
_PYTHONS = ("python", "python3")
_IDENTIFY = "import sys; print(sys.version.split()[0], 'in', sys.prefix)"


def _which(word: str, path: str) -> str | None:
    places = [word] if "/" in word else [os.path.abspath(os.path.join(folder, word)) for folder in path.split(":")]
    return next((one for one in places if os.path.isfile(one) and os.access(one, os.X_OK)), None)


def program_at(arguments: Sequence[str], path: str) -> int:
    """The first word that can be run. Flags and their values, such as hosts and numbers, cannot."""
    for at, (before, word) in enumerate(zip(["", *arguments], arguments)):
        # These flags' values may look like programs, as in `--map-by node`.
        if not re.fullmatch(r"-.*(file|-by|-to|host|hosts|H)", before) and _which(word, path):
            return at
    return len(arguments)


def _identity(python: str, env: Mapping[str, str]) -> str:
    import subprocess

    told = subprocess.run(
        [python, "-c", _IDENTIFY], env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    return os.fsdecode(told.stdout).strip()


def _has_env_list(words: Sequence[str], prefix: str | None) -> bool:
    """Open MPI 4 refuses `-x` beside this parameter."""
    texts = list(words)
    for path in (
        "~/.openmpi/mca-params.conf",
        f"{prefix or ''}/etc{'' if prefix else '/openmpi'}/openmpi-mca-params.conf",
    ):
        with contextlib.suppress(OSError), open(os.path.expanduser(path), errors="replace") as source:
            texts += [line for line in source if not line.startswith("#")]
    return any("mca_base_env_list" in text for text in texts)


def with_same_python(arguments: Sequence[str], env: dict[str, str], prefix: str | None) -> list[str]:
    """mpirun's arguments; `env` is changed too. Left alone, each node takes the first Python on its own PATH."""
    path = env.get("PATH", os.defpath)
    found = {name: _which(name, path) or "" for name in _PYTHONS}
    at = program_at(arguments, path)
    program = "".join(arguments[at : at + 1])
    own = [name for name, one in found.items() if one and not one.startswith(("/opt/ringup/", "/usr/bin/", "/bin/"))]
    if not (own or found.get(program)) or SAME_PYTHON in path or not os.path.exists(f"{SAME_PYTHON}/python"):
        return list(arguments)
    if any(word.startswith("PATH=") or word in ("-path", "--path") for word in arguments[:at]):
        return list(arguments)
    # Open MPI passes on every variable whose name starts with OMPI_, and needs no flag for that.
    for name, one in found.items():
        env[f"OMPI_RINGUP_{name.upper()}"] = one
        env[f"OMPI_RINGUP_{name.upper()}_IS"] = _identity(one, env) if name in own or name == program else ""
    words = list(arguments)
    if found.get(program):
        # As text, so that a node which has missed a run of site still starts its rank.
        with open(f"{SAME_PYTHON}/python", encoding="utf-8") as script:
            words[at:at] = ["/bin/sh", "-c", "; ".join(line.strip() for line in script if not line.startswith("#"))]
    # For the programs of an active environment, and for a script that starts Python.
    if own and not _has_env_list([*arguments, *env], prefix):
        env["OMPI_RINGUP_CONDA"] = env.get("CONDA_PREFIX", "")
        env["PATH"] = f"{SAME_PYTHON}:{path}"
        words[:0] = [word for name in ("PATH", "VIRTUAL_ENV", "CONDA_PREFIX") if name in env for word in ("-x", name)]
    return words
