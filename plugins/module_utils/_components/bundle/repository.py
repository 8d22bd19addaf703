"""A bundle's packages on a node: collecting them on a connected node, and making them apt's only source."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence
from typing import Any

from ..._base import files, paths
from ..._base.background import announce
from ..._base.commands import must
from ..._platform.debian import apt, kernel
from ..._transfer.cargo import sha256
from .. import guard
from ..gpu import nccl

COLLECTED = f"{paths.CACHE}/collected"
FILES = f"{paths.BUNDLE}/files"
_GPU_STACK = re.compile("nvidia|libnv|cuda|nccl|nvlsm")
_ALONGSIDE = re.compile("linux-headers-|nvidia-driver-pinning|python3-pip$|infiniband-diags$")


def _specs(names: Sequence[str], with_gpus: bool) -> list[str]:
    """`names`, and with GPUs also the GPU stack that is installed here, at its exact versions."""
    build_tools = kernel.build_tools()
    ours = {
        name: one.version
        for name, one in apt.installed().items()
        if with_gpus and (_GPU_STACK.search(name) or _ALONGSIDE.match(name) or name in build_tools)
    }
    offered = apt.offers(ours)
    return [*names, *(f"{name}={version}" for name, version in ours.items() if version in offered[name])]


def _siblings() -> list[str]:
    """Installed packages that are built from the same source as a collected one, and so must be upgraded with it."""
    have = {os.path.basename(path).partition("_")[0] for path in glob.glob(f"{COLLECTED}/*.deb")}
    rows = [line.split() for line in must(["dpkg-query", "-Wf", "${Package} ${source:Package}\n"]).splitlines()]
    sources, present = {source for name, source in rows if name in have}, apt.installed()
    names = [name for name, source in rows if source in sources and name not in have and name in present]
    return [name for name, versions in apt.offers(names).items() if versions]


def _describe(path: str) -> dict[str, str]:
    # apt would decode the percent sign that stands for an epoch's colon.
    name, checksum = os.path.basename(path).replace("%3a", "+"), sha256(path)
    guard.check_folder(COLLECTED)
    os.replace(path, f"{COLLECTED}/{name}")
    if not name.endswith(".deb"):
        return {"name": name, "checksum": checksum, "stanza": ""}
    path = f"{COLLECTED}/{name}"
    place = f"Filename: ./{name}\nSize: {os.stat(path).st_size}\nSHA256: {checksum}\n"
    return {"name": name, "checksum": checksum, "stanza": must(["dpkg-deb", "--field", path]).rstrip() + f"\n{place}"}


def collect(names: Sequence[str], with_gpus: bool, index_url: str | None) -> dict[str, Any]:
    announce("updating the package lists")
    guard.remove_tree(COLLECTED, ignore_errors=True)
    files.make_folders(COLLECTED)
    apt.update()
    specs = _specs(names, with_gpus)
    announce("downloading the packages and their dependencies")
    apt.download_all(specs, COLLECTED)
    announce("downloading the packages that must be upgraded with them")
    apt.download_all([*specs, *_siblings()], COLLECTED)
    if with_gpus and nccl.wheel_in_use():
        wheel, _, version = nccl.wheel_in_use().rpartition("-")
        announce("downloading NCCL's wheel")
        nccl.download_wheel(wheel, version, index_url, COLLECTED)
    announce("computing the packages' checksums")
    return {"files": [_describe(path) for kind in ("deb", "whl") for path in glob.glob(f"{COLLECTED}/*.{kind}")]}


def use(digest: str, names: Sequence[str]) -> None:
    """Make the bundle the only source for our own calls of apt. The site's sources and lists stay as they are."""
    for name in set(os.listdir(FILES)) - set(names):
        if not name.startswith("."):
            guard.remove(f"{FILES}/{name}")
    guard.remove_tree(f"{paths.BUNDLE}/lists", ignore_errors=True)
    files.make_folders(f"{paths.BUNDLE}/lists/partial")
    # The files were checked against the controller's checksums, in a folder that only root can write.
    guard.write(f"{paths.BUNDLE}/sources.list", f"deb [trusted=yes] file:{FILES} ./\n")
    settings = {
        "Dir::Etc::sourcelist": f"{paths.BUNDLE}/sources.list",
        "Dir::Etc::sourceparts": os.devnull,
        "Dir::State::lists": f"{paths.BUNDLE}/lists",
        "Dir::Cache::pkgcache": "",
        "Dir::Cache::srcpkgcache": "",
    }
    guard.write(
        paths.BUNDLE_APT, f"// {digest}\n" + "".join(f'{name} "{value}";\n' for name, value in settings.items())
    )


def drop() -> None:
    guard.remove(paths.BUNDLE_APT)
    guard.remove_tree(paths.BUNDLE)
