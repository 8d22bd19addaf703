"""Fingerprints of the files that the roles write, so that a node which has them right is not sent them again."""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat

from .._base import paths

FOLDERS = (paths.AUTHORIZED_KEYS, paths.JOB_BIN, "/opt/ringup/libexec", "/opt/ringup/examples")
# None of them holds a secret.
_FILES = (
    *(paths.ROSTER, paths.HOSTFILE, paths.LAUNCHER_STATE, paths.SSHD_CONFIG, paths.SSHD_UNIT),
    *(f"{paths.ETC}/ssh/{name}" for name in ("known_hosts", "ssh_config", "ssh_members")),
    *(paths.SSH_CLIENT_CONFIG, paths.LIMITS, paths.PROFILE, paths.RESTORE_UNIT, paths.RESTORE_ENABLED),
)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def fingerprint(path: str) -> str:
    """`link TARGET`, or `MODE DIGEST`, or nothing for what cannot be read as a file."""
    with contextlib.suppress(OSError):
        if os.path.islink(path):
            return f"link {os.readlink(path)}"
        if stat.S_ISREG(mode := os.stat(path).st_mode):
            with open(path, "rb") as source:
                return f"{stat.S_IMODE(mode):04o} {digest(source.read())}"
    return ""


def fingerprints() -> dict[str, str]:
    found = [*_FILES, *(f"{one}/{name}" for one in FOLDERS if os.path.isdir(one) for name in os.listdir(one))]
    return {path: fingerprint(path) for path in found}
