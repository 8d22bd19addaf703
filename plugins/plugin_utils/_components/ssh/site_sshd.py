"""What the settings of the site's own sshd mean for a job user."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Mapping, Sequence

from ....module_utils._survey.facts import Account

SshdSettings = Mapping[str, list[str]]


def key_file(settings: SshdSettings, account: Account) -> str | None:
    """The first authorized_keys file in the user's home that the site's sshd reads."""
    tokens = {"%h": account.home, "%u": account.name, "%U": str(account.uid), "%%": "%"}
    for pattern in settings.get("authorizedkeysfile", []):
        path = os.path.join(account.home, re.sub("%.", lambda token: tokens.get(token[0], ""), pattern))
        if pattern != "none" and path.startswith(account.home.rstrip("/") + "/"):
            return path
    return None


def forbidding_setting(settings: SshdSettings, account: Account) -> str | None:
    """The setting of the site's sshd that would turn this user's key away."""

    def listed(key: str, names: Sequence[str], from_anywhere: bool = False) -> bool:
        patterns = [one.partition("@") for one in settings.get(key, [])]
        users = [user for user, at, place in patterns if not (from_anywhere and at and place != "*")]
        return any(fnmatch.fnmatchcase(name, user) for user in users for name in names)

    forbids = {
        "PubkeyAuthentication": settings.get("pubkeyauthentication") == ["no"],
        "PermitRootLogin": account.uid == 0 and settings.get("permitrootlogin") in (["no"], ["forced-commands-only"]),
        "AuthenticationMethods": not {"any", "publickey"} & set(settings.get("authenticationmethods", ["any"])),
        "DenyUsers": listed("denyusers", [account.name], from_anywhere=True),
        "AllowUsers": "allowusers" in settings and not listed("allowusers", [account.name]),
        "DenyGroups": listed("denygroups", account.groups),
        "AllowGroups": "allowgroups" in settings and not listed("allowgroups", account.groups),
        "ForceCommand": settings.get("forcecommand", ["none"]) != ["none"],
        "AuthorizedKeysFile": key_file(settings, account) is None,
    }
    return next((name for name, forbidden in forbids.items() if forbidden), None)
