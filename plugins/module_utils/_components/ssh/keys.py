"""A node's own SSH keys. The private halves never leave it."""

from __future__ import annotations

import os
import pwd
import re
import stat
import tempfile

from ..._base import files
from ..._base.commands import must
from .. import guard

_PUBLIC_KEY = re.compile(r"((?:ssh|ecdsa)-[\w@.-]+ [A-Za-z0-9+/]+={0,2})(?:\s|$)")


def bare(line: str) -> str:
    """A public key's type and data without its comment, or an empty string if the line is no public key."""
    match = _PUBLIC_KEY.match(line)
    return match[1] if match else ""


def public_half(path: str, uid: int) -> str:
    """The public key, or an empty string unless both halves exist and only the owner can read the private one."""
    try:
        info = os.stat(path)
    except OSError:
        return ""
    sound = info.st_size > 0 and info.st_uid == uid and stat.S_IMODE(info.st_mode) == 0o600
    return bare(files.peek(f"{path}.pub")) if sound else ""


def ensure(path: str, owner: str, anew: bool = False) -> str:
    """Make a key pair unless there is a sound one, and return its public half.

    A key that had the wrong owner or mode may have been read by others, so it is replaced and not repaired.
    """
    guard.check(path)
    user = pwd.getpwnam(owner)
    if anew or not public_half(path, user.pw_uid):
        files.make_folders(os.path.dirname(path))
        with tempfile.TemporaryDirectory(dir=os.path.dirname(path), prefix=".ringup-") as folder:
            draft = os.path.join(folder, "key")
            must(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "ringup", "-f", draft])
            os.chmod(draft, 0o600)
            os.chown(draft, user.pw_uid, user.pw_gid)
            # In this order an interruption leaves no private key, never a pair that does not match.
            guard.remove(path)
            guard.write(f"{path}.pub", files.peek(f"{draft}.pub") + "\n", 0o644)
            os.replace(draft, path)
    return public_half(path, user.pw_uid)
