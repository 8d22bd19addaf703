"""Our block in the users' own authorized_keys, for clusters whose jobs use the site's sshd."""

from __future__ import annotations

import contextlib
import errno
import os
import pwd
from collections.abc import Collection, Iterator, Mapping

from ..._base import files, paths
from ..._base.mounts import network_source
from .. import config_files, guard
from ..config_files import Change, Entry


@contextlib.contextmanager
def _acting_as(user: pwd.struct_passwd) -> Iterator[None]:
    """Root may be unable to write a shared home, and must not follow the links that a user has put there."""
    groups, gid = os.getgroups(), os.getegid()
    os.initgroups(user.pw_name, user.pw_gid)
    os.setegid(user.pw_gid)
    os.seteuid(user.pw_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(gid)
        os.setgroups(groups)


def merged_block(old: str, new: str, addresses: Collection[str]) -> str:
    """`new`, and the old lines for other addresses than ours.

    Those belong to members that this node does not know, or to another cluster that shares the home.
    """
    ours = tuple(f'from="{address}"' for address in addresses)
    kept = {line for line in old.splitlines() if not line.startswith(ours)}
    return "".join(f"{line}\n" for line in sorted(kept | set(new.splitlines())))


def _write(name: str, path: str, block: str, addresses: Collection[str], check_mode: bool) -> list[Change]:
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        return []
    with _acting_as(user):
        if block and not check_mode:
            files.make_folders(os.path.dirname(path), 0o700)
        block = merged_block(files.split_block(files.read(path) or "", path)[1] or "", block, addresses)
        # The site's sshd decides the file's name, so no footprint can list it.
        return config_files.apply([Entry(path, block=block, mode="0600")], check_mode, also_allowed=[path])


def _withdraw(name: str, path: str, addresses: Collection[str], check_mode: bool) -> list[Change]:
    """All nodes that share a home do this at once. NFS calls a file stale if another replaces it during the read."""
    try:
        return _write(name, path, "", addresses, check_mode)
    except OSError as error:
        if error.errno != errno.ESTALE:
            raise
    return _write(name, path, "", addresses, check_mode)


def leave(addresses_if_shared: Collection[str] | None, check_mode: bool) -> list[Change]:
    """Withdraw our lines. With `addresses_if_shared`, a home on a file server loses only those addresses' lines."""
    state = files.read_state(paths.HOMES_STATE, paths.HOMES_FORMAT)
    changes, mounts = [], files.peek("/proc/self/mountinfo")
    for name, path in state.get("files", {}).items():
        some = addresses_if_shared if network_source(os.path.realpath(path), mounts) else None
        changes += _withdraw(name, path, state["addresses"] if some is None else some, check_mode)
    return changes


def apply(
    key_files: Mapping[str, str], blocks: Mapping[str, str], members: list[str], check_mode: bool
) -> list[Change]:
    """Write `blocks`, by user, to `key_files`, and withdraw our lines from the files that are not listed any more.

    A user who is in `key_files` but not in `blocks` has a shared home, which another node writes.
    """
    state = files.read_state(paths.HOMES_STATE, paths.HOMES_FORMAT)
    earlier, addresses = state.get("files", {}), {*state.get("addresses", []), *members}
    changes = []
    for name, path in earlier.items():
        if key_files.get(name) != path:
            changes += _withdraw(name, path, addresses, check_mode)
    for name, block in blocks.items():
        changes += _write(name, key_files[name], block, addresses, check_mode)
    if key_files and not check_mode and (earlier, state.get("addresses")) != (key_files, members):
        guard.write_state(paths.HOMES_STATE, paths.HOMES_FORMAT, files=dict(key_files), addresses=members)
    elif state and not key_files and not check_mode:
        guard.remove(paths.HOMES_STATE)
    return changes
