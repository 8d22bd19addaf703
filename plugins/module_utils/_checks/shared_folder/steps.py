"""A write to the shared folder, which all nodes read.

The head makes a folder with one file for each node. A node reads its file and deletes it, which proves that it can
write too, and the last one takes the folder away. Only other processes touch the shared folder, under a deadline.
"""

from __future__ import annotations

import os
import pwd
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..._base import job_user, ports
from ..._base.commands import Outcome, run, tail
from ..._components.shared_folder import exports, mounted
from ..step import Step

PREFIX = ".ringup-proof-"
_NFS_PORT = 2049
_WRITE = """
proof=$1 text=$2; shift 2
mkdir -m 700 -- "$proof" || exit
for name; do printf %s "$text" > "$proof/$name" || { rm -rf -- "$proof"; exit 1; }; done
"""
_READ = """
proof=$1 own=$2; shift 2
cat -- "$proof/$own" || exit
for name in "$own" "$@"; do rm -- "$proof/$name" || exit; done
rmdir -- "$proof" 2> /dev/null || true
"""


@dataclass(frozen=True)
class Visit:
    folder: str
    # The proof's own folder in it.
    proof: str
    user: str
    text: str
    seconds: int
    # The files to write; or the one to read, and then more to delete.
    names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Attempt:
    # Empty if it worked.
    error: str = ""
    timed_out: bool = False


@dataclass(frozen=True)
class Served:
    user: str
    written: Attempt = field(default_factory=Attempt)
    listens: bool = True
    in_grace: bool = False
    # None if the table of exports is closed to this user.
    clients: list[str] | None = None
    squashes_user: bool = False


@dataclass(frozen=True)
class Mounted:
    user: str
    is_mounted: bool = True
    is_read_only: bool = False


def _acting_user(name: str) -> pwd.struct_passwd:
    """Without root, whoever Ansible has logged in as."""
    return job_user.lookup(name if os.geteuid() == 0 else None)


def _as_user(visit: Visit, argv: Sequence[str], seconds: int | None = None) -> Outcome:
    return run(job_user.command(_acting_user(visit.user), argv), seconds or visit.seconds)


def _attempt(told: Outcome) -> Attempt:
    if told.timed_out:
        return Attempt("no answer", timed_out=True)
    return Attempt("" if told.ok else tail(told.stderr, 1).rpartition(": ")[2] or f"status {told.status}")


def _write(visit: Visit) -> Served:
    user = _acting_user(visit.user)
    own = [one for one in exports.in_force() if one.path == visit.folder]
    # Of a run that was interrupted between its two visits.
    old = ["-maxdepth", "1", "-type", "d", "-name", PREFIX + "[0-9a-f]" * 16, "-mmin", "+60"]
    _as_user(visit, ["find", visit.folder, *old, "-exec", "rm", "-rf", "--", "{}", "+"], 5)
    return Served(
        user=user.pw_name,
        written=_attempt(_as_user(visit, ["sh", "-c", _WRITE, "sh", visit.proof, visit.text, *visit.names])),
        listens=bool(ports.listeners(_NFS_PORT)),
        in_grace=exports.is_in_grace(),
        clients=[one.client for one in own] if os.access(exports.IN_FORCE, os.R_OK) else None,
        squashes_user=user.pw_uid == 0 and any(one.has("root_squash") for one in own),
    )


def _look(visit: Visit) -> Mounted:
    mount = mounted.holder(visit.folder)
    is_read_only = "ro" in mount.options | mount.own_options
    return Mounted(_acting_user(visit.user).pw_name, mounted.is_share(mount, visit.folder), is_read_only)


def _read(visit: Visit) -> Attempt:
    told = _as_user(visit, ["sh", "-c", _READ, "sh", visit.proof, *visit.names])
    return Attempt("the file holds another text") if told.ok and told.stdout != visit.text else _attempt(told)


def _tidy(visit: Visit) -> Attempt:
    return _attempt(_as_user(visit, ["rm", "-rf", "--", visit.proof]))


WRITE = Step("shared_folder.write", "Write to the shared folder", Visit, Served, _write)
LOOK = Step("shared_folder.look", "Look for the shared folder's mount", Visit, Mounted, _look)
READ = Step("shared_folder.read", "Read from the shared folder", Visit, Attempt, _read)
TIDY = Step("shared_folder.tidy", "Delete the proof's files in the shared folder", Visit, Attempt, _tidy)
