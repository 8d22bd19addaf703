"""Whether apt can verify an NVIDIA repository that the site has added."""

from __future__ import annotations

import contextlib
import glob
import os
from collections.abc import Sequence
from pathlib import Path

from .._components.gpu import apt_sources
from .._platform.debian import openpgp

_RETIRED_KEY, _CURRENT_KEYS = "7FA2AF80", ("3BF863CC", "8793F200")


def _key_ids(path: str) -> list[str]:
    with contextlib.suppress(OSError):
        return [one[-8:] for one in openpgp.fingerprints(Path(path).read_bytes())]
    return []


def key_fault(sources: Sequence[apt_sources.Source]) -> str:
    for source in (one for one in sources if "/compute/cuda/repos" in one.uri):
        named = [source.signed_by] if source.signed_by.startswith("/") else []
        if named and not os.path.exists(named[0]):
            return f"its key file {named[0]} is missing"
        files = named or ["/etc/apt/trusted.gpg", *glob.glob("/etc/apt/trusted.gpg.d/*")]
        keys = {one for path in files for one in _key_ids(path)}
        if _RETIRED_KEY in keys and not keys.intersection(_CURRENT_KEYS):
            return f"apt has only its retired key {_RETIRED_KEY}"
    return ""
