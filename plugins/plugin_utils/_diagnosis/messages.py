"""What the messages of a launch that is known to have failed mean."""

from __future__ import annotations

from .explain.causes import causes
from .explain.signatures.general import UNKNOWN
from .explain.stream import text_chunks


def telling_line(text: str) -> tuple[str, str, str] | None:
    """The id and the fix of the likeliest cause, and the line that shows it."""
    for cause in causes(text_chunks(text)):
        if cause.signature is not UNKNOWN and cause.signature.severity == "error":
            return cause.signature.id, cause.signature.fix, cause.line
    return None


def recognise(text: str) -> tuple[str, str] | None:
    found = telling_line(text)
    return found[:2] if found else None
