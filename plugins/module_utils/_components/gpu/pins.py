"""apt's preferences for the driver. Of all the pins that match a version, apt takes the first."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from ..._base import paths
from ..._platform.debian import apt
from .. import config_files
from ..config_files import Entry
from .driver_packages import FAMILY

NVIDIA = "NVIDIA"
_FENCED = (
    # All but nvidia-container* and libnvidia-container*. apt's expressions cannot look ahead.
    "^(lib)?nvidia-([^c]|c[^o]|co[^n])",
    "-nvidia",
    "^libcuda(debugger)?1$",
    "^libnv(cuvid|optix|sdm)",
    "^libxnvctrl",
    "^cuda-drivers",
    "^dkms$",
)


def pin(versions: Iterable[str]) -> Entry:
    """Pin full versions with revisions: the packages depend on each other with >=, and origins share releases."""
    stanzas = (f"Package: /{FAMILY}/:any\nPin: version {one}\nPin-Priority: 1001\n" for one in sorted(versions))
    return Entry(paths.DRIVER_PIN, content="# Written by ringup.cluster.\n" + "\n".join(stanzas))


def _selector(index: apt.Index | None) -> str:
    if index is None:
        return f"release o={NVIDIA}"
    if not index.origin:
        return f'origin "{urlsplit(index.uri).hostname or ""}"'
    return f"release o={index.origin},l={index.label}" if index.label else f"release o={index.origin}"


def fence(index: apt.Index | None) -> Entry:
    """Keeps apt from the driver in NVIDIA's repository. `index` is None until apt has fetched its list."""
    names = " ".join(f"/{pattern}/:any" for pattern in _FENCED)
    remark = "# Written by ringup.cluster: this host's driver is not to be upgraded from NVIDIA's repository.\n"
    return Entry(paths.DRIVER_FENCE, content=f"{remark}Package: {names}\nPin: {_selector(index)}\nPin-Priority: -1\n")


@contextlib.contextmanager
def supposing(entries: Sequence[Entry]) -> Iterator[list[str]]:
    """Options under which apt acts as if these files were written."""
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.suppress(FileNotFoundError):
            shutil.copytree(
                os.path.dirname(paths.DRIVER_PIN), folder, dirs_exist_ok=True, ignore_dangling_symlinks=True
            )
        copies = [replace(entry, path=f"{folder}/{os.path.basename(entry.path)}") for entry in entries]
        config_files.apply(copies, check_mode=False, also_allowed=[copy.path for copy in copies])
        yield [f"-oDir::Etc::PreferencesParts={folder}"]
