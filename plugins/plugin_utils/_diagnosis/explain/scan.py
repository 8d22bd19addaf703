"""One pass over a log, which keeps only what each pattern first matched, and on which hosts."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from .lines import quote, speaker
from .model import Clue, Signature
from .signatures.general import ROUTINE
from .stream import MARGIN, Window, windows

# After this many matches of one pattern, only a sample of each window is looked at, to keep a flooded log fast.
_FLOOD = 10_000
_SAMPLE = 8
_MOST_HOSTS = 1024
_ONLY_LETTERS = bytes(byte if chr(byte) in string.ascii_lowercase else 32 for byte in range(256))


@dataclass
class Sighting:
    signature: Signature
    clue: Clue
    pattern: str
    position: int = -1
    line: str = ""
    hosts: dict[str, None] = field(default_factory=dict)
    values: set[object] = field(default_factory=set)
    tried: int = 0


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode(), re.MULTILINE)


@cache
def leading_words(pattern: str) -> list[bytes]:
    """Runs of letters without which the pattern cannot match, the longest first."""
    plain = re.split(r"[\\.^$\[(|]|.[?*+{]", pattern, maxsplit=1)[0]
    return sorted(plain.encode().translate(_ONLY_LETTERS).split(), key=len, reverse=True)


def _counts(clue: Clue, line: bytes) -> bool:
    if clue.beside and not _compiled(clue.beside).search(line):
        return False
    if clue.unless and _compiled(clue.unless).search(line):
        return False
    return clue.routine or not _compiled(ROUTINE).search(line)


def _host(signature: Signature, match: re.Match[bytes], start: int, line: bytes) -> slice | None:
    if match.groupdict().get("host"):
        return slice(*match.span("host"))
    if signature.culprit:
        named = _compiled(signature.culprit).search(line)
        span = named.span("host") if named else None
    else:
        span = speaker(line) if signature.local else None
    return slice(start + span[0], start + span[1]) if span else None


def _look(seen: Sighting, window: Window, lower: bytes) -> None:
    for count, match in enumerate(_compiled(seen.pattern).finditer(lower, window.start)):
        if match.start() >= window.end or (seen.tried > _FLOOD and count >= _SAMPLE):
            return
        groups = match.groupdict()
        at = match.start("line" if groups.get("line") else 0)
        start = lower.rfind(b"\n", max(0, at - MARGIN), at) + 1 or max(0, at - MARGIN)
        end = lower.find(b"\n", at, at + MARGIN)
        end = at + MARGIN if end < 0 else end
        line = lower[start:end]
        # A long line costs more to look at.
        seen.tried += 1 + len(line) // 200
        if _counts(seen.clue, line):
            if len(seen.values) < seen.clue.times:
                seen.values.add(groups.get("value", window.offset + at))
                seen.position, seen.line = window.offset + at, quote(window.text[start:end], at - start)
            host = _host(seen.signature, match, start, line)
            if host and len(seen.hosts) < _MOST_HOSTS:
                seen.hosts[window.text[host].decode()] = None
            if not (groups or seen.signature.local or seen.signature.culprit or seen.clue.times > 1):
                return


def scan(chunks: Iterable[bytes], signatures: Sequence[Signature]) -> list[Sighting]:
    """The sightings that meet their clues' conditions, in the order of the table."""
    sightings = [Sighting(one, clue, pattern) for one in signatures for clue in one.clues for pattern in clue.patterns]
    unmet = {pattern for seen in sightings for pattern in seen.clue.needs}
    for window in windows(chunks):
        lower = window.text.lower()
        # Logs repeat themselves, so a window's vocabulary is far quicker to search than its text.
        vocabulary = b" ".join(set(lower.translate(_ONLY_LETTERS).split()))
        for seen in sightings:
            if all(word in vocabulary for word in leading_words(seen.pattern)):
                _look(seen, window, lower)
        for pattern in [one for one in unmet if all(word in vocabulary for word in leading_words(one))]:
            match = _compiled(pattern).search(lower, window.start)
            if match and match.start() < window.end:
                unmet.remove(pattern)
    return [
        seen
        for seen in sightings
        if len(seen.values) >= seen.clue.times and not (seen.clue.needs and unmet.issuperset(seen.clue.needs))
    ]
