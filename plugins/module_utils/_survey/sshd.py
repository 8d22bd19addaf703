"""The state of the job port: free, held by our sshd, or held by the site's own."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence

from .._base import paths, ports
from .._base.commands import run, which
from .._base.files import peek
from .._base.ports import Listener
from .._components.ssh import keys
from .facts import OtherSshd, Ssh

_LOGIN_SETTINGS = [
    "allowgroups",
    "allowusers",
    "authenticationmethods",
    "authorizedkeysfile",
    "denygroups",
    "denyusers",
    "forcecommand",
    "hostkey",
    "permitrootlogin",
    "port",
    "pubkeyauthentication",
]


def is_ours(listener: Listener) -> bool:
    return paths.SSHD_CONFIG in (listener.command or "")


def _is_current(listeners: Sequence[Listener]) -> bool:
    try:
        newest = max(os.stat(path).st_mtime for path in (paths.SSHD_CONFIG, paths.SSHD_UNIT, paths.HOST_KEY))
        started = os.stat(paths.SSHD_PID).st_mtime
    except OSError:
        return False
    at_boot = os.path.lexists(paths.SSHD_ENABLED) or "RINGUP_CONTAINER" in os.environ
    return started >= newest and at_boot and any(map(is_ours, listeners))


def configuration_options(title: str) -> list[str]:
    """The -f and -o of an sshd, from its process title, in which the values have lost their quotes."""
    return [part for pair in re.findall(r" (-[fo]) ?(.+?)(?= -[A-Za-z46]| \[listener\]|$)", title) for part in pair]


def _settings(holder: Listener, user: str, address: str) -> dict[str, list[str]]:
    options = configuration_options(holder.command or "")
    program = os.path.realpath(f"/proc/{holder.pid}/exe") if holder.process == "sshd" else ""
    program = program if os.path.exists(program) else which("sshd") or "sshd"
    connection = f"user={user},host={address},addr={address},lport={holder.port}"
    found: dict[str, list[str]] = {}
    for line in run([program, "-T", *options, "-C", connection]).stdout.splitlines():
        name, *values = line.split()
        if name in _LOGIN_SETTINGS:
            found.setdefault(name, []).extend(values)
    return found


def _other(listeners: Sequence[Listener], users: Iterable[str], address: str) -> OtherSshd | None:
    # With socket activation, pid 1 holds sshd's port.
    holder = next((one for one in listeners if (one.process == "sshd" or one.pid == 1) and not is_ours(one)), None)
    if holder is None:
        return None
    settings = {user: _settings(holder, user, address) for user in users}
    first = next(iter(settings.values()), {})
    if holder.process != "sshd" and str(holder.port) not in first.get("port", []):
        return None
    host_keys = [keys.bare(peek(f"{path}.pub")) for path in first.get("hostkey", [])]
    return OtherSshd([key for key in host_keys if key], settings)


def objection(options: Mapping[str, str]) -> str:
    """sshd reads -o first, so it judges these even where it goes on to miss its keys. Without sshd, nothing."""
    for name, value in options.items():
        said = run([which("sshd") or "sshd", "-t", "-f", os.devnull, "-o", f"{name} {value}"]).stderr
        if found := re.search(r"command-line:? line \d+: (?!Deprecated|Unsupported option)(.*)", said):
            return f"`{name} {value}`: {found[1].strip().rstrip('.')}"
    return ""


def ssh(port: int, users: Iterable[str], address: str, options: Mapping[str, str]) -> Ssh:
    """`address` stands for a peer's when the site's sshd is asked whom it lets in."""
    listeners = ports.listeners(port)
    return Ssh(
        listeners=listeners,
        host_key=keys.public_half(paths.HOST_KEY, 0),
        current=_is_current(listeners),
        installed=os.path.lexists(paths.SSHD_ENABLED),
        keys_in_homes=os.path.exists(paths.HOMES_STATE),
        other=_other(listeners, users, address),
        objection=objection(options),
    )
