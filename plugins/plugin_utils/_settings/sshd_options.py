"""The reader of ringup_sshd_options."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .validators import matching

_EXPECTED = "a mapping from sshd's keywords to values of one line each"
_ADDRESS = "the job sshd listens on the node's IPv4 address in ringup_network"
_HOST_KEY = "the other nodes trust only the host key that the role makes"
_KEY_LOGIN = "jobs log in with a key and nothing else"

# The keywords that would cut jobs off or that another variable owns, each with the reason.
RESERVED = {
    "Port": "ringup_ssh_port sets the port",
    "ListenAddress": _ADDRESS,
    "AddressFamily": _ADDRESS,
    "HostKey": _HOST_KEY,
    "PidFile": "the role finds the job sshd by its own PID file",
    "AuthorizedKeysFile": "jobs log in with the keys that the role hands out",
    "AllowUsers": "ringup_user and ringup_users name who may log in",
    "AuthenticationMethods": _KEY_LOGIN,
    "PubkeyAuthentication": _KEY_LOGIN,
    "SetEnv": "sshd reads only the first SetEnv line, and jobs get their PATH from the role's",
    "Subsystem": "the role defines the sftp subsystem, and sshd allows no second definition",
    "Match": "the role's own lines would fall inside its block",
    "Include": "an included file could override the settings that jobs depend on",
    # Older names that sshd still takes for HostKey and PubkeyAuthentication.
    "HostDSAKey": _HOST_KEY,
    "DSAAuthentication": _KEY_LOGIN,
}
_REASONS = {keyword.lower(): reason for keyword, reason in RESERVED.items()}


def read_sshd_options(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise ValueError(_EXPECTED)
    options = {}
    for keyword, given in value.items():
        if not isinstance(keyword, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*", keyword):
            raise ValueError(f"{_EXPECTED}; {keyword!r} is no keyword")
        if reason := _REASONS.get(keyword.lower()):
            raise ValueError(f"a mapping without {keyword}: {reason}")
        if isinstance(given, bool):
            options[str(keyword)] = "yes" if given else "no"
        else:
            options[str(keyword)] = matching(r"[ -~]+", f"{_EXPECTED}; {keyword} has no such value")(given)
    return options
