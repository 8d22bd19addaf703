"""Just enough OpenPGP to check a repository's key against a fingerprint, on a node without gpg."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Iterator

_PRIMARY_KEY = 6
_ARMOUR = re.compile(r"-----BEGIN PGP PUBLIC KEY BLOCK-----\n(.*?)-----END PGP PUBLIC KEY BLOCK-----", re.DOTALL)


def decode(data: bytes) -> bytes:
    """The packets of a key file, armoured or not."""
    blocks = _ARMOUR.findall(data.decode(errors="replace").replace("\r", ""))
    bodies = ("".join(re.findall(r"^[A-Za-z0-9+/][A-Za-z0-9+/=]*$", block, re.MULTILINE)) for block in blocks)
    return b"".join(map(base64.b64decode, bodies)) if blocks else data


def armour(packets: bytes) -> str:
    checksum = 0xB704CE
    for byte in packets:
        checksum ^= byte << 16
        for _ in range(8):
            checksum = (checksum << 1) ^ (0x1864CFB if checksum & 0x800000 else 0)
    body, crc = base64.encodebytes(packets).decode(), base64.b64encode(checksum.to_bytes(3, "big")).decode()
    return f"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n{body}={crc}\n-----END PGP PUBLIC KEY BLOCK-----\n"


def _packets(data: bytes) -> Iterator[tuple[int, bytes]]:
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
    """Those of all primary keys in a key file, since apt would trust each. Empty if it is no key file."""
    try:
        keys = [body for tag, body in _packets(decode(data)) if tag == _PRIMARY_KEY]
        return [hashlib.sha1(b"\x99" + len(body).to_bytes(2, "big") + body).hexdigest().upper() for body in keys]
    except (ValueError, IndexError, OverflowError):
        return []
