"""What a download that runs as root needs in its environment, which no other user can read."""

from __future__ import annotations

import os
import re
from urllib.parse import quote, unquote

from ..._base import files, paths

SYSTEM_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def variables() -> dict[str, str]:
    """The variables for the bundle or for our proxy. A proxy that is already in the environment is kept."""
    if os.path.exists(paths.BUNDLE_APT):
        return {"APT_CONFIG": paths.BUNDLE_APT, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": f"{paths.BUNDLE}/files"}
    state = files.read_state(paths.PROXY_STATE, paths.PROXY_FORMAT) if files.peek(paths.PROXY_STATE) else {}
    found: dict[str, str] = state.get("variables", {})
    has_proxy = any(name.lower() in ("http_proxy", "https_proxy") for name in os.environ)
    return {name: value for name, value in found.items() if not (has_proxy and name.lower().endswith("_proxy"))}


def for_pip() -> dict[str, str]:
    """pip sends a proxy's login as Latin-1. Each byte of its UTF-8 form is therefore given as a character."""

    def recoded(url: str) -> str:
        return re.sub(r"%[89A-F][0-9A-F]", lambda byte: quote(unquote(byte[0], "latin-1")), url)

    return {name: recoded(value) if name.lower().endswith("_proxy") else value for name, value in variables().items()}
