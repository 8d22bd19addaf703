"""The job users of a node. They are looked up, never created."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
from collections.abc import Iterable

from .._base import paths
from .._base.files import peek
from .._base.mounts import network_source
from .._base.parallel import within
from .._components.ssh import keys
from .facts import Account


def login_user() -> str:
    """The user that Ansible logged in as, whether or not it escalated since."""
    if os.geteuid() == 0 and os.environ.get("SUDO_USER"):
        return os.environ["SUDO_USER"]
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def group_members(names: Iterable[str]) -> dict[str, list[str]]:
    """The members of each group that exists, with the users whose primary group it is."""
    found = {}
    for name in names:
        with contextlib.suppress(KeyError):
            group = grp.getgrnam(name)
            found[name] = sorted({*group.gr_mem, *(u.pw_name for u in pwd.getpwall() if u.pw_gid == group.gr_gid)})
    return found


def _home_id(home: str) -> str:
    try:
        info = os.stat(home)
    except OSError:
        return ""
    source = network_source(os.path.realpath(home), peek("/proc/self/mountinfo"))
    device = source or f"{peek('/proc/sys/kernel/random/boot_id')}/{info.st_dev}"
    return f"{device}/{info.st_ino}"


def group_name(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return str(gid)


def accounts(names: Iterable[str], with_homes: bool) -> dict[str, Account]:
    """Homes are only looked at where it is needed, since one on a dead file server blocks."""
    found = {}
    for name in set(names):
        with contextlib.suppress(KeyError):
            user = pwd.getpwnam(name)
            groups = [group_name(gid) for gid in os.getgrouplist(name, user.pw_gid)]
            key = keys.public_half(paths.user_key(name), user.pw_uid)
            home_id = within(5, _home_id, [user.pw_dir]).get(user.pw_dir, "") if with_homes else ""
            found[name] = Account(name, user.pw_uid, user.pw_dir, user.pw_shell, groups, home_id, key)
    return found
