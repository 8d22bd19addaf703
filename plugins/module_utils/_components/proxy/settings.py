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

# The site's own files come later, and so win.
APT = "/etc/apt/apt.conf.d/00ringup-proxy"
AUTHORITY = "/usr/local/share/ca-certificates/ringup-proxy.crt"
AUTHORITIES = f"{paths.ETC}/proxy-ca.pem"
JOB_FILES = f"{paths.ETC}/proxy"
_APT_AUTHORITY = "/etc/apt/apt.conf.d/99ringup-proxy-ca"
_PROFILE = f"""# Written by ringup.cluster. Only job users have such a file. What is set already stays.
if [ -r "{JOB_FILES}/$(id -un)" ]; then
  while IFS='=' read -r ringup_name ringup_value; do
    ringup_had=$(printenv "$ringup_name")
    case "$ringup_name:$ringup_had" in
    *: ) export "$ringup_name=$ringup_value" ;;
    *"$ringup_value"*) ;;
    no_proxy:* | NO_PROXY:*) export "$ringup_name=$ringup_had,$ringup_value" ;;
    esac
  done < "{JOB_FILES}/$(id -un)"
  unset ringup_name ringup_value ringup_had
fi
"""


def without_login(url: str) -> str:
    return f"http://{urlsplit(url).netloc.rpartition('@')[2]}"


def variables(url: str | None, with_authority: bool) -> dict[str, str]:
    found = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), url) if url else {}
    return {**found, **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT") * with_authority, AUTHORITIES)}


def _file(path: str, text: str | None, mode: str = "0644", uid: int | None = None) -> Entry:
    return Entry(path, content=text, absent=not text, mode=mode, uid=uid)


def _apt(url: str | None, bypass: Sequence[str]) -> Entry:
    """auth.conf cannot hold the login, since it has no way to write a space."""
    if not url:
        return _file(APT, None)
    hosts = [host for host in bypass if re.fullmatch(r"\w[\w.-]*", host)]
    lines = [f'Acquire::{scheme}::Proxy "{url}";' for scheme in ("http", "https")]
    lines += [f'Acquire::{scheme}::Proxy::{host} "DIRECT";' for host in hosts for scheme in ("http", "https")]
    return _file(APT, "".join(f"{line}\n" for line in lines), "0600" if urlsplit(url).username else "0644")


def _trust(authority: str | None, check_mode: bool) -> list[config_files.Change]:
    """In the system's store, and in one file with all else that apt and pip trust, since each takes only one."""
    changes = config_files.apply([_file(AUTHORITY, authority)], check_mode)
    stored = files.peek(downloads.SYSTEM_CERTIFICATES)
    if (changes or (authority and authority.strip() not in stored)) and not check_mode:
        (must if authority else run)(["update-ca-certificates", *([] if authority else ["--fresh"])], 300)
    others = sorted(set(site_authorities()) - {AUTHORITIES}) if authority else []
    kept = re.findall(r"(?s)-----BEGIN CERT.*?END CERTIFICATE-----\n?", "\n".join([*map(files.peek, others), ""]))
    entries = [_file(AUTHORITIES, authority and "".join(sorted({*kept, authority})))]
    entries.append(_file(_APT_AUTHORITY, authority and f'Acquire::https::CaInfo "{AUTHORITIES}";\n'))
    return changes + config_files.apply(entries, check_mode)


def apply(
    url: str | None, authority: str | None, bypass: Sequence[str], jobs: Mapping[str, str | None], check_mode: bool
) -> list[str]:
    """`jobs` holds each job user's proxy, which is None where the site gives them one. Returns the changed paths."""
    direct = dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(bypass))
    state = url and files.state_text(paths.PROXY_FORMAT, variables={**variables(url, bool(authority)), **direct})
    entries = [_file(paths.PROXY_STATE, state, "0600"), _apt(url, bypass), Entry(JOB_FILES, only=list(jobs))]
    for user, own in jobs.items():
        lines = "".join(f"{name}={value}\n" for name, value in {**variables(own, bool(authority)), **direct}.items())
        entries.append(_file(f"{JOB_FILES}/{user}", lines, "0400", pwd.getpwnam(user).pw_uid))
    # The survey takes the profile for the sign that we have settings here, so it comes first and goes last.
    entries.insert(0 if jobs else len(entries), _file(paths.PROXY_PROFILE, _PROFILE if jobs else None))
    return [change.path for change in (*_trust(authority, check_mode), *config_files.apply(entries, check_mode))]
