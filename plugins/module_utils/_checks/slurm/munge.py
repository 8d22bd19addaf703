"""Comparing munge keys without reading them, and without root.

The credential is for a uid that nobody has, so it opens nothing. munged checks the key before it checks who asks, and
both before the time, so its refusal tells whether the key is the same, whatever the clocks say.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..._base.commands import Outcome, run
from . import conf

_NOBODY = 2**31 - 3
# The exit statuses of unmunge. With another key, the credential's cipher text does not decrypt, or its MAC is wrong.
_INVALID, _UNAUTHORIZED = 14, 18


def is_used(lines: Sequence[conf.Line]) -> bool:
    return conf.value(lines, "authtype") in ("", "auth/munge")


def _socket(lines: Sequence[conf.Line]) -> list[str]:
    found = re.search(r"(?:^|socket=)(/[^,\s]+)", conf.value(lines, "authinfo"))
    return [f"--socket={found[1]}"] if found else []


def credential(lines: Sequence[conf.Line]) -> Outcome:
    return run(["munge", "--no-input", f"--restrict-uid={_NOBODY}", *_socket(lines)], 15)


def has_same_key(lines: Sequence[conf.Line], foreign: str) -> bool | None:
    """None if munge does not tell."""
    status = run(["unmunge", "--no-output", *_socket(lines)], 15, foreign).status
    return {_UNAUTHORIZED: True, _INVALID: False}.get(status)
