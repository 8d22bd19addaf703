"""Why Ansible may have missed hosts in an inventory that looks right."""

from __future__ import annotations

import codecs
import contextlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def with_byte_order_mark(sources: Iterable[str]) -> list[Path]:
    """The inventory files that start with a byte-order mark. YAML files are left out, since YAML allows one."""
    found = []
    for source in map(Path, sources):
        with contextlib.suppress(OSError):
            for path in sorted(source.iterdir()) if source.is_dir() else [source]:
                if path.is_file() and path.suffix not in (".yml", ".yaml"):
                    with path.open("rb") as file:
                        if file.read(3).startswith(_MARKS):
                            found.append(path)
    return found


def _meant_as_inventories(source: str) -> list[str]:
    """The source if it is a file. Of a folder only the YAML files, since it may also hold notes and the like."""
    if os.path.isdir(source):
        return sorted(str(path) for suffix in ("yml", "yaml") for path in Path(source).glob(f"[!.]*.{suffix}"))
    return [source] if os.path.isfile(source) else []


def _is_blank(path: str) -> bool:
    """Ansible gives up on a YAML file that holds only comments, although no host is lost with it."""
    with contextlib.suppress(OSError):
        lines = Path(path).read_bytes().splitlines()
        return all(line.partition(b"#")[0].strip() in (b"", b"---", b"{}") for line in lines)
    return False


def unreadable(
    sources: Iterable[str], parsed: Collection[str | None], origins: Iterable[str | None], has_members: bool
) -> list[str]:
    """The sources that Ansible gave up on, where that matters. `origins` are the files that hosts came from.

    Ansible only warns, and keeps the hosts above the faulty line. A run would take all others for gone.
    """
    half_read = sorted(one for one in origins if one and one not in parsed)
    if half_read:
        return half_read
    if has_members:
        files = (path for one in sources for path in _meant_as_inventories(one))
        return [path for path in files if path not in parsed and not _is_blank(path)]
    # Ansible lists a folder as None, after its files.
    unread = (one for one in sources if not any(good and Path(good).is_relative_to(one) for good in parsed))
    return [one for one in unread if one != "/etc/ansible/hosts" or Path(one).exists()]
