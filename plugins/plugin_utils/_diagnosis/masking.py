"""Taking passwords and tokens of the common forms out of a text."""

from __future__ import annotations

import re

_SECRETS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://)[^\s/]{1,2048}(?=@)",
        r"(://[^\s/:@]{1,100}:)(?!\d+(?:\W|$))[^\s@]{1,200}(?=@)",
        r"(\b(?:bearer|authorization\W{1,4}(?:basic|token)) +)[^\s'\"]+",
        r"((?<!'s )(?:passw(?:or)?d|token|secret|credentials?|(?:api|access|secret|private)[_-]?key)"
        r"(?:_\w{1,20})?['\"]? ?[=:] ?)(?:\"[^\"]*\"|'[^']*'|[^\s&]+)",
        r"([?&](?:[\w-]{0,20}signature|sig|key)=)[^\s&'\"]+",
        r"(--[\w-]{0,30}(?:password|token|secret|api-key) +)\S+",
        r"()\b(?:(?:gh[pousr]_|github_pat_|hf_|glpat-|sk-|xox[abp]-|nvapi-|pypi-|eyJ)[\w.-]{16,}|AKIA[A-Z0-9]{16})",
    )
)


def masked(text: str) -> str:
    for secret in _SECRETS:
        text = secret.sub(r"\1***", text)
    return text
