"""Logging in to other nodes as a job user, and finding out on which side a failure lies."""

from __future__ import annotations

import math
import os
import pwd
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._base import job_user, paths
from ..._base.commands import run, tail
from ..._base.parallel import within
from .probe import HANGS, Login

_MARK = "ringup-logged-in"
_WIDTH = 16
_SYSTEM_SETTINGS = "/etc/ssh/ssh_config"
_VERBOSE_LINE = re.compile(r"(?m)^(debug\d: |OpenSSH_|Authenticated to |Transferred: |Bytes per second: ).*\n?")
_TELLING_SETTINGS = ("port", "user", "hostname", "proxyjump", "bindaddress", "identityfile", "pubkeyauthentication")


def _attempt(
    user: pwd.struct_passwd, peer: str, name: str, port: int | None, timeout: int, flags: Sequence[str] = ()
) -> Login:
    ssh = job_user.ssh(name, f"echo {_MARK}", port, timeout, ["-v", *flags])
    outcome = run(job_user.command(user, ssh), timeout + 10)
    if _MARK in outcome.stdout.split() and outcome.ok:
        return Login(peer, name)
    if outcome.timed_out or "timed out during banner exchange" in outcome.stderr:
        return Login(peer, "", HANGS)
    said = tail(f"{outcome.stdout}\n{_VERBOSE_LINE.sub('', outcome.stderr)}", 3)
    # ssh also prints "Server accepts key" for a key that it cannot sign with, followed by "Permission denied".
    refused = "Server accepts key" in outcome.stderr and "Permission denied (" not in outcome.stderr
    return Login(peer, "", said or "the login ended without running its command", refused)


def _goes_through_proxy(user: pwd.struct_passwd, name: str) -> bool:
    return not job_user.ssh_settings(user, name).keys().isdisjoint(("proxyjump", "proxycommand"))


def _by_any_name(user: pwd.struct_passwd, peer: str, names: Sequence[str], port: int | None, timeout: int) -> Login:
    failed = []
    for name in names:
        login = _attempt(user, peer, name, port, timeout)
        if login.name or (login.error == HANGS and not _goes_through_proxy(user, name)):
            return login
        if login.refused or login.error == HANGS:
            # The user's settings may have led to a jump host or another sshd, which then refused or hung.
            settings = _spoiling_settings(user, name, port, timeout)
            return Login(peer, "", "the login does not reach the job sshd", settings=settings) if settings else login
        failed.append(login)
    # Prefer the error of a name that resolved, since it says more about the peer.
    login = next((one for one in failed if "resolve hostname" not in one.error), failed[0])
    return replace(login, settings=_spoiling_settings(user, names[failed.index(login)], port, timeout))


def _spoiling_settings(user: pwd.struct_passwd, name: str, port: int | None, timeout: int) -> str:
    """Name the SSH configuration that breaks a login. It retries without the user's, and then the site's too."""
    suspects = {
        _SYSTEM_SETTINGS: f"{user.pw_dir}/.ssh/config",
        paths.SSH_CLIENT_CONFIG: f"{_SYSTEM_SETTINGS} or {_SYSTEM_SETTINGS}.d",
    }
    for kept, suspect in suspects.items():
        if os.path.exists(kept) and _attempt(user, name, name, port, timeout, ["-F", kept]).name:
            bad, good = job_user.ssh_settings(user, name), job_user.ssh_settings(user, name, ["-F", kept])
            differing = [f"{key} {bad[key]}" for key in _TELLING_SETTINGS if key in bad and bad[key] != good.get(key)]
            return f"{suspect}, which leads to `{differing[0]}`" if differing else suspect
    return ""


def _log_in(
    user: pwd.struct_passwd, names: Mapping[str, Sequence[str]], port: int | None, timeout: int
) -> dict[str, Login]:
    rounds = math.ceil(len(names) / _WIDTH) * max(map(len, names.values()), default=0)
    results = within(
        (timeout + 10) * (rounds + 2), lambda peer: _by_any_name(user, peer, names[peer], port, timeout), names, _WIDTH
    )
    return {peer: results.get(peer, Login(peer, "", HANGS)) for peer in names}


def log_in(names: Mapping[str, Sequence[str]], user: str | None, port: int | None, timeout: int) -> list[Login]:
    """Log in to each peer as the job user, by the first of its names that works.

    All nodes log in at once, which can hold up a busy peer or its directory server. So a late login gets a second,
    longer try. Beside it this node logs in to itself, which shows whether the delay is its own.
    """
    account = job_user.lookup(user)
    logins = _log_in(account, names, port, timeout)
    late = {peer: names[peer] for peer, login in logins.items() if login.error == HANGS}
    if late:
        again = _log_in(account, {"": [os.uname().nodename.partition(".")[0]], **late}, port, 2 * timeout)
        slow_here = again.pop("").error == HANGS
        logins.update({peer: replace(one, slow_here=slow_here and one.error == HANGS) for peer, one in again.items()})
    return list(logins.values())


def load() -> str:
    return f"{os.getloadavg()[0]:.1f} on {len(os.sched_getaffinity(0))} cores"
