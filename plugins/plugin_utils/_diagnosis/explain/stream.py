"""From a log of any size and encoding to overlapping windows of plain bytes."""

from __future__ import annotations

import codecs
import gzip
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

CHUNK = 2**18
# How far a match and its line may reach on either side of where it starts.
MARGIN = 2048

# UTF-32's mark starts with UTF-16's. Without a mark, dropping NUL bytes leaves the ASCII of both.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_EBCDIC_TEXT = "abcdefghijklmnopqrstuvwxyz ".encode("cp037")
_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]{0,40}[ -/]{0,2}[@-~]|\][^\x07\x1b\n]{0,200}(?:\x07|\x1b\\)|[()][0-B])")
_LONGEST_ESCAPE = 210


@dataclass(frozen=True)
class Window:
    """Matches that start in text[start:end] are this window's. The text around that is their context."""

    text: bytes
    start: int
    end: int
    offset: int


def file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        yield from iter(partial(source.read, CHUNK), b"")


def text_chunks(text: str) -> Iterator[bytes]:
    for start in range(0, len(text), CHUNK):
        yield text[start : start + CHUNK].encode(errors="replace")


def _encoding(head: bytes) -> str | None:
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    is_ebcdic = b" " not in head and b"@" in head and len(head.translate(None, _EBCDIC_TEXT)) < 0.7 * len(head)
    return "cp037" if is_ebcdic and not head.isascii() else None


def _recoded(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """All patterns are ASCII, so any encoding that extends ASCII passes as it is."""
    rest = iter(chunks)
    head = next(rest, b"")
    name = _encoding(head)
    decoder = codecs.getincrementaldecoder(name)("replace") if name else None
    for chunk in chain([head], rest):
        yield decoder.decode(chunk).encode() if decoder else chunk


def _plain(text: bytes) -> bytes:
    return _ESCAPE.sub(b"", text).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _cleaned(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for chunk in chunks:
        text = held + chunk.replace(b"\0", b"")
        # A colour code or a CRLF may go on in the next chunk.
        cut = text.rfind(b"\x1b", -_LONGEST_ESCAPE)
        cut = len(text) - text.endswith(b"\r") if cut < 0 else cut
        held = text[cut:]
        yield _plain(text[:cut])
    yield _plain(held)


def windows(chunks: Iterable[bytes]) -> Iterator[Window]:
    text, start, offset = b"", 0, 0
    for piece in _cleaned(_recoded(chunks)):
        text += piece
        if len(text) >= CHUNK:
            yield Window(text, start, len(text) - MARGIN, offset)
            offset += len(text) - 2 * MARGIN
            text, start = text[-2 * MARGIN :], MARGIN
    yield Window(text, start, len(text), offset)
