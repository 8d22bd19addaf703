"""Which `mpirun` a job user's shell finds, at a prompt and in a script, and which start-up file decides that."""

from __future__ import annotations

import glob
import os
import pwd
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..._base import job_user
from ..._base.commands import Outcome, run

_MARK = "@ringup-shell "
_QUESTIONS = (
    "$(command -v mpirun)",
    "${LD_LIBRARY_PATH-}",
    "$PATH",
    "$(env | grep -Eo '^((OMPI|PRTE|PMIX)_MCA|UCX)_[A-Za-z0-9_]+' | tr '\\n' ' ')",
)
_LOOK = "; ".join(["echo", *(f'echo "{_MARK}{question}"' for question in _QUESTIONS)])
_SYSTEM_FILES = (
    "/etc/environment",
    "/etc/profile",
    "/etc/bash.bashrc",
    "/etc/bashrc",
    "/etc/profile.d/*",
    "/etc/zsh/z*",
)
# Distributions set the PATH in the first two, before our file adds to it.
_USUAL_PATH_SETTERS = ("/etc/environment:", "/etc/profile:", "/etc/profile.d/ringup.sh:")
_OWN_FILES = (".zshenv", ".zprofile", ".bash_profile", ".bash_login", ".profile", ".bash_aliases", ".bashrc", ".zshrc")


@dataclass(frozen=True)
class Shell:
    """`mpirun` is a path, or what the shell says of an alias or a function."""

    outcome: Outcome
    # False if a start-up file kept the shell from running our commands, as `exec zsh` does.
    answered: bool = False
    mpirun: str = ""
    library_path: str = ""
    path: str = ""
    # The names of the variables that the start-up files set for Open MPI or UCX.
    mpi_variables: list[str] = field(default_factory=list)


def in_shell(
    user: pwd.struct_passwd,
    prompt: bool,
    script: str = "true",
    timeout: float = 20,
    env: Mapping[str, str] | None = None,
) -> Shell:
    """Run a script in a login shell. With `prompt` it is interactive, and so reads all of .bashrc."""
    argv = [job_user.shell_of(user), "-lic" if prompt else "-lc", f"{_LOOK}; {script}"]
    return _ask(user, argv, timeout, env or {})


def in_terminal(user: pwd.struct_passwd) -> Shell:
    """Start the shell as a desktop's terminal does. bash then reads .bashrc, even if .bash_profile does not."""
    shell = job_user.shell_of(user)
    return _ask(user, [shell, "-lc", shlex.join(["exec", shell, "-ic", _LOOK])], 20, {})


def _ask(user: pwd.struct_passwd, argv: list[str], timeout: float, env: Mapping[str, str]) -> Shell:
    outcome = run(job_user.command(user, argv, {"HISTFILE": os.devnull, "TERM": "dumb", **env}), timeout)
    told = re.findall(rf"(?m)^{_MARK}(.*)$", outcome.stdout)
    if len(told) != len(_QUESTIONS):
        return Shell(outcome)
    mpirun, library_path, path, variables = told
    return Shell(outcome, True, mpirun, library_path, path, [name for name in variables.split() if name not in env])


def deciding_line(text: str, folder: str, home: str) -> str:
    """From `grep -nH` of the start-up files, the `FILE:LINE` that most likely brings in `folder`, or another mpirun."""
    lines = re.findall(r"(?m)^(/[^:\n]+:\d+):[ \t]*([^#\s].*)$", text)
    lines = [(place, re.sub(r"\$HOME\b|\$\{HOME\}|~(?=/)", lambda _: home, line)) for place, line in lines]
    root = os.path.dirname(folder)
    patterns = [rf"PATH.*(?<![\w/]){re.escape(folder)}(?![\w/])"] if folder else []
    for prefix in (root, root.partition("/envs/")[0]):
        if prefix not in ("", "/", "/opt", "/usr", "/usr/local", home):
            patterns.append(rf"{re.escape(prefix)}(?![\w-])")
    patterns += [r"mpirun|OMPI_|PRTE_|OPAL_", r"\bactivate\b|\bmodule (load|add)\b"]
    for pattern in patterns:
        if found := [place for place, line in lines if re.search(pattern, line) and "ringup.sh:" not in place]:
            return str(found[-1])
    resets = [place for place, line in lines if re.search(r"\bPATH=(?!.*\$\{?PATH)", line)]
    return next((place for place in reversed(resets) if not place.startswith(_USUAL_PATH_SETTERS)), "")


def _start_up_files(user: pwd.struct_passwd) -> str:
    """Their lines, as `grep -nH` prints them. They are read as the user, since root may be denied a home on NFS."""
    files = [path for pattern in _SYSTEM_FILES for path in sorted(glob.glob(pattern))]
    files += [f"{user.pw_dir}/{name}" for name in _OWN_FILES]
    return run(job_user.command(user, ["grep", "-nHsI", "", *files]), 10).stdout


def start_up_line(user: pwd.struct_passwd, folder: str) -> str:
    """The FILE:LINE that decides which mpirun is found. Its text is not returned, since it may hold a secret."""
    return deciding_line(_start_up_files(user), folder, user.pw_dir)


def lines_of(user: pwd.struct_passwd, variables: Sequence[str]) -> dict[str, str]:
    """The last FILE:LINE that sets each variable. One that no start-up file sets is left out."""
    if not variables:
        return {}
    text = _start_up_files(user)
    found = {}
    for name in variables:
        if places := re.findall(rf"(?m)^(/[^:\n]+:\d+):[^#\n]*\b{re.escape(name)}=", text):
            found[name] = places[-1]
    return found
