"""Running commands as a job user would: with that user's limits and login environment."""

from __future__ import annotations

import os
import pwd
from collections.abc import Mapping, Sequence

from .commands import run, which
from .errors import NodeError

_SH_LIKE = ("bash", "dash", "sh", "ksh", "zsh")
# A shared connection would hide a lost key, and one that we opened would stay behind.
FRESH = ("-o", "ControlPath=none")


def lookup(name: str | None) -> pwd.struct_passwd:
    try:
        user = pwd.getpwnam(name) if name else pwd.getpwuid(os.geteuid())
    except KeyError:
        raise NodeError(f"There is no user {name or os.geteuid()}. Create it, or name another job user.") from None
    if os.geteuid() not in (0, user.pw_uid):
        raise NodeError(f"Only root can act as {user.pw_name}. Run this task with become.")
    return user


def shell_of(user: pwd.struct_passwd) -> str:
    """One that understands our scripts."""
    return user.pw_shell if os.path.basename(user.pw_shell) in _SH_LIKE else "/bin/sh"


def command(
    user: pwd.struct_passwd, argv: Sequence[str], env: Mapping[str, str] | None = None, login: bool = False
) -> list[str]:
    """`argv` as run by `user`; with `login`, after that user's profile."""
    if login:
        argv = [shell_of(user), "-lc", 'exec "$@"', "sh", *argv]
    variables = {"HOME": user.pw_dir, "USER": user.pw_name, "LOGNAME": user.pw_name, **(env or {})}
    argv = ["env", *(f"{name}={value}" for name, value in variables.items()), *argv]
    if os.geteuid() != 0:
        return argv
    # runuser goes through PAM, so the limits are those of a login.
    if which("runuser"):
        return ["runuser", "-u", user.pw_name, "--", *argv]
    return ["su", "-s", "/bin/sh", "-c", 'exec "$@"', "--", user.pw_name, "sh", *argv] if user.pw_uid else argv


def ssh(host: str, remote: str, port: int | None = None, timeout: int = 5, flags: Sequence[str] = ()) -> list[str]:
    """A login of its own, which fails where it would prompt."""
    options = ["-o", "BatchMode=yes", "-o", f"ConnectTimeout={timeout}"]
    if port:
        options += ["-p", str(port)]
    return ["ssh", *FRESH, *options, *flags, "--", host, remote]


def ssh_settings(user: pwd.struct_passwd, host: str, flags: Sequence[str] = ()) -> dict[str, str]:
    """Those that the user's ssh would take for a host. It connects to nothing."""
    lines = run(command(user, ["ssh", "-G", *flags, "--", host]), 10).stdout.splitlines()
    return {name: value for name, _, value in (line.partition(" ") for line in reversed(lines))}
