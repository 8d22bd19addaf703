"""Taking passwords and tokens of the common forms out of a text."""

from __future__ import annotations

import re

_SECRET_NAME = (
    # ssh's prompt ends in "'s password:", and tiktoken is a package.
    r"(?<!'s )(?:passw(?:or)?d|(?<!\btik)token|secret|credentials?|(?:api|access|secret|private)[_-]?key)(?:_\w{1,20})?"
    # pip prints these after a package's name: `flask-token==1.2` and `Created wheel for flask-token: filename=…`.
    r"(?!==\d+\.[\d*]|: filename=)"
)
# Secrets that are known by what stands before them. That is the first group, and it stays.
_AFTER_A_LABEL = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://)[^\s/]{1,2048}(?=@)",
        r"(://[^\s/:@]{1,100}:)(?!\d+(?:\W|$))[^\s@]{1,200}(?=@)",
        r"(\b(?:bearer|authorization\W{1,4}(?:basic|token)) +)[^\s'\"]+",
        rf"({_SECRET_NAME}['\"]? ?[=:] ?)(?:\"[^\"]*\"|'[^']*'|[^\s&]+)",
        r"([?&](?:[\w-]{0,20}signature|sig|key)=)[^\s&'\"]+",
        r"(--[\w-]{0,30}(?:password|token|secret|api-key) +)\S+",
    )
)
# How each vendor's tokens start. A prefix alone is not enough: hf_transfer, ghp_import and pypi-simple are packages.
_TOKEN_STARTS = (
    r"gh[pousr]_(?:\d+_)?[A-Za-z0-9]{16}",  # GitHub
    r"github_pat_[A-Za-z0-9]{16}",
    r"glpat-[\w.-]{16}",  # GitLab
    r"hf_(?:[A-Za-z0-9]{30}|(?:oauth|jwt)_[\w-]{20})",  # Hugging Face
    r"sk-(?:proj|svcacct|admin|ant|or|lf)-[\w-]{20}",  # OpenAI, Anthropic, OpenRouter and Langfuse
    r"sk-(?:[a-z0-9]{20}|(?=[\w-]{20})[a-z0-9_-]{0,40}[A-Z])",  # Other keys in OpenAI's style
    r"xox[abp]-\d[\w-]{15}",  # Slack
    r"nvapi-[\w-]{32}",  # NVIDIA
    r"pypi-Ag[\w-]{16}",  # PyPI
    r"eyJ[\w.-]{16}",  # A JSON Web Token
)
_TOKEN = re.compile(rf"\b(?:(?:{'|'.join(_TOKEN_STARTS)})[\w.-]*|AKIA[A-Z0-9]{{16}})")


def masked(text: str) -> str:
    for secret in _AFTER_A_LABEL:
        text = secret.sub(r"\1***", text)
    return _TOKEN.sub("***", text)
