"""Checking the paths that the user named."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ....module_utils._base.errors import NodeError
from .. import cluster
from .entries import is_within
from .outcome import printable

_SYSTEM_FOLDERS = (
    *("/", "/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib64", "/opt", "/run", "/sbin", "/tmp", "/var"),
    *("/usr", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/sbin"),
)
_KERNEL_FOLDERS = ("/proc", "/sys")


def _is_system_folder(path: str) -> bool:
    return path in _SYSTEM_FOLDERS or any(is_within(path, folder) for folder in _KERNEL_FOLDERS)


def _root(path: str) -> str:
    here = cluster.own_hostname()
    if not path:
        raise NodeError(f"{here}: a path is empty. Name a file or a folder, or `.` for the working folder.")
    try:
        # abspath keeps two leading slashes.
        root = "/" + os.path.abspath(path).lstrip("/")
    except FileNotFoundError:
        raise NodeError(f"{here}: the working folder no longer exists. Change to another.") from None
    if _is_system_folder(root) or _is_system_folder(os.path.realpath(root)):
        raise NodeError(f"{here}: {printable(root)} belongs to the system. Name a file or a folder of your own.")
    return root


def roots_of(paths: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(_root, paths)))


def require_here(root: str) -> None:
    subject = f"{cluster.own_hostname()}: {printable(root)}"
    try:
        os.lstat(root)
    except OSError as error:
        raise NodeError(f"{subject} cannot be pushed: {error.strerror}. Check the path.") from None
    if not (os.path.isfile(root) or os.path.isdir(root) or os.path.islink(root)):
        raise NodeError(f"{subject} is a socket, pipe or device. Name a file or a folder.")
