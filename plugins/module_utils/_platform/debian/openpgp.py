"""Just enough OpenPGP to check a repository's key against a fingerprint, on a node without gpg."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Iterator

_PRIMARY_KEY = 6
# The packets of a public key: signature, primary key, trust, user id, subkey and user attribute.
_KEY_PACKETS = {2, _PRIMARY_KEY, 12, 13, 14, 17}
# The ways in which a primary key's packet can begin.
_BINARY_STARTS = (b"\x98", b"\x99", b"\x9a", b"\xc6")
# It is strict, so that apt cannot find data in a block where we find none.
_ARMOURED_BLOCK = re.compile(
    rb"-----BEGIN PGP PUBLIC KEY BLOCK-----\n"
    rb"(?:\w[\w-]*: [^\r\n]*\n)*\n"
    rb"(?P<body>(?:[A-Za-z0-9+/]+\n)*(?:[A-Za-z0-9+/]+==?\n)?)"
    rb"(?:=[A-Za-z0-9+/]{4}\n)?"
    rb"-----END PGP PUBLIC KEY BLOCK-----"
)


def is_binary(data: bytes) -> bool:
    return data.startswith(_BINARY_STARTS)


def _blocks(data: bytes) -> Iterator[re.Match[bytes]]:
    # Older versions of apt cannot read a key whose lines end in CR LF.
    return _ARMOURED_BLOCK.finditer(data.replace(b"\r\n", b"\n"))


def decode(data: bytes) -> bytes:
    """The packets of a key file, armoured or not."""
    if is_binary(data):
        return data
    return b"".join(base64.b64decode(block["body"]) for block in _blocks(data))


def _packets(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each packet's tag and body."""
    at = 0
    while at < len(data):
        head = data[at]
        if not head & 0x80:
            raise ValueError("not OpenPGP")
        if not head & 0x40:
            tag, start = (head >> 2) & 0xF, at + 1 + (1, 2, 4)[head & 3]
            length = int.from_bytes(data[at + 1 : start], "big")
        elif data[at + 1] < 192:
            tag, start, length = head & 0x3F, at + 2, data[at + 1]
        elif data[at + 1] < 224:
            tag, start, length = head & 0x3F, at + 3, ((data[at + 1] - 192) << 8) + data[at + 2] + 192
        elif data[at + 1] == 255:
            tag, start, length = head & 0x3F, at + 6, int.from_bytes(data[at + 2 : at + 6], "big")
        else:
            raise ValueError("a key has no partial packets")
        yield tag, data[start : start + length]
        at = start + length


def fingerprints(data: bytes) -> list[str]:
    """The fingerprints of all primary keys in a key file, since apt would trust each. Empty if it is no key file."""
    try:
        keys = [body for tag, body in _packets(decode(data)) if tag == _PRIMARY_KEY]
        return [hashlib.sha1(b"\x99" + len(body).to_bytes(2, "big") + body).hexdigest().upper() for body in keys]
    except (ValueError, IndexError, OverflowError):
        return []


def checked_part(data: bytes) -> bytes:
    """The part of a key file that `fingerprints` accounts for, which is all of an ordinary one. Store only this.

    Text outside the public key blocks is dropped, since apt would decode a block with any title. Nothing is returned
    for a file with other packets, such as compressed or secret keys, which could hold a key that we did not count.
    """
    try:
        tags = {tag for tag, _ in _packets(decode(data))}
    except (ValueError, IndexError):
        return b""
    if not tags <= _KEY_PACKETS:
        return b""
    if is_binary(data):
        return data
    return b"".join(block[0] + b"\n" for block in _blocks(data))
