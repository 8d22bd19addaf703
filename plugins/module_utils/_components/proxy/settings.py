"""A node's proxy settings. The password stands only in files that root, or on request a job user, can read."""

from __future__ import annotations

import pwd
import re
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from ..._base import files, paths
from ..._base.commands import must, run
from .. import config_files
from ..config_files import Entry
from . import downloads
from .check import site_authorities

_PROFILE = f"""# Written by ringup.cluster. Only job users have such a file. What is set already stays.
if [ -r "{paths.PROXY_JOB_FILES}/$(id -un)" ]; then
  while IFS='=' read -r ringup_name ringup_value; do
    ringup_had=$(printenv "$ringup_name")
    case "$ringup_name:$ringup_had" in
    *: ) export "$ringup_name=$ringup_value" ;;
    *"$ringup_value"*) ;;
    no_proxy:* | NO_PROXY:*) export "$ringup_name=$ringup_had,$ringup_value" ;;
    esac
  done < "{paths.PROXY_JOB_FILES}/$(id -un)"
  unset ringup_name ringup_value ringup_had
fi
"""


def without_login(url: str) -> str:
    return f"http://{urlsplit(url).netloc.rpartition('@')[2]}"


def variables(url: str | None, with_authority: bool) -> dict[str, str]:
    found = {}
    if url:
        found.update(dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), url))
    if with_authority:
        found.update(dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT"), paths.PROXY_CA_BUNDLE))
    return found


def _file(path: str, text: str | None, mode: str = "0644", uid: int | None = None) -> Entry:
    """The entry for a file, or for its absence if there is no text. A diff never shows the text: it may be secret."""
    return Entry(path, content=text, absent=not text, mode=mode, uid=uid, program=True)


def _apt(url: str | None, bypass: Sequence[str]) -> Entry:
    """apt's proxy settings. The login is in the URL, since auth.conf has no way to write a space."""
    if not url:
        return _file(paths.PROXY_APT, None)
    hosts = [host for host in bypass if re.fullmatch(r"\w[\w.-]*", host)]
    lines = [f'Acquire::{scheme}::Proxy "{url}";' for scheme in ("http", "https")]
    lines += [f'Acquire::{scheme}::Proxy::{host} "DIRECT";' for host in hosts for scheme in ("http", "https")]
    return _file(paths.PROXY_APT, "".join(f"{line}\n" for line in lines), "0600" if urlsplit(url).username else "0644")


def _trust(authority: str | None, check_mode: bool) -> list[config_files.Change]:
    """Add the CA to the system's store, and to a bundle of all trusted CAs: apt and pip each take only one file."""
    changes = config_files.apply([_file(paths.PROXY_CA, authority)], check_mode)
    stored = files.peek(downloads.SYSTEM_CERTIFICATES)
    if (changes or (authority and authority.strip() not in stored)) and not check_mode:
        if authority:
            must(["update-ca-certificates"], 300)
        else:
            run(["update-ca-certificates", "--fresh"], 300)
    others = sorted(set(site_authorities()) - {paths.PROXY_CA_BUNDLE}) if authority else []
    kept = re.findall(r"(?s)-----BEGIN CERT.*?END CERTIFICATE-----\n?", "\n".join([*map(files.peek, others), ""]))
    entries = [_file(paths.PROXY_CA_BUNDLE, authority and "".join(sorted({*kept, authority})))]
    entries.append(_file(paths.PROXY_APT_CA, authority and f'Acquire::https::CaInfo "{paths.PROXY_CA_BUNDLE}";\n'))
    return changes + config_files.apply(entries, check_mode)


def apply(
    url: str | None, authority: str | None, bypass: Sequence[str], jobs: Mapping[str, str | None], check_mode: bool
) -> list[str]:
    """`jobs` holds each job user's proxy, which is None where the site gives them one. Returns the changed paths."""
    direct = dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(bypass))
    state = url and files.state_text(paths.PROXY_FORMAT, variables={**variables(url, bool(authority)), **direct})
    entries = [
        _file(paths.PROXY_STATE, state, "0600"),
        _apt(url, bypass),
        Entry(paths.PROXY_JOB_FILES, only=list(jobs)),
    ]
    for user, own in jobs.items():
        lines = "".join(f"{name}={value}\n" for name, value in {**variables(own, bool(authority)), **direct}.items())
        entries.append(_file(f"{paths.PROXY_JOB_FILES}/{user}", lines, "0400", pwd.getpwnam(user).pw_uid))
    # The survey detects our settings by the profile, so it is written first and deleted last.
    if jobs:
        entries.insert(0, _file(paths.PROXY_PROFILE, _PROFILE))
    else:
        entries.append(_file(paths.PROXY_PROFILE, None))
    return [change.path for change in (*_trust(authority, check_mode), *config_files.apply(entries, check_mode))]
