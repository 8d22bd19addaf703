"""NCCL on a node: what is offered, and installing it as a package or from NVIDIA's wheel."""

from __future__ import annotations

import glob
import os
import re
import tempfile
import zipfile
from collections.abc import Mapping

from ..._base import files, paths
from ..._base.commands import must, run, tail
from ..._base.errors import NodeError
from ..._platform.debian import apt
from .. import guard
from ..proxy import downloads
from . import libraries

PACKAGES = ("libnccl2", "libnccl-dev")
_PIP = ("/usr/bin/python3", "-m", "pip", "--disable-pip-version-check", "--no-input")


def wheel_in_use() -> str:
    """The folder name of the wheel in use, such as nvidia-nccl-cu12-2.27.5, or an empty string."""
    folder = files.peek(paths.NCCL_LOADER)
    return folder.split("/")[-2] if os.path.exists(f"{folder}/libnccl.so.2") else ""


def installed_version(packages: Mapping[str, apt.Package]) -> str:
    return wheel_in_use().rpartition("-")[2] or (packages["libnccl2"].version if "libnccl2" in packages else "")


def package_offers() -> list[str]:
    apt.update()
    library, headers = apt.offers(PACKAGES).values()
    return [version for version in library if version in headers]


def _index(index_url: str | None) -> dict[str, str]:
    return {**downloads.for_pip(), **({"PIP_INDEX_URL": index_url} if index_url else {})}


def wheel_offers(wheel: str, index_url: str | None) -> list[str]:
    if not run([*_PIP, "--version"]).ok:
        apt.install(["python3-pip"])
    told = run([*_PIP, "index", "versions", "--only-binary=:all:", wheel], 300, env=_index(index_url))
    versions = re.search(r"^Available versions: (.*)", told.stdout, re.MULTILINE)
    if not versions:
        raise NodeError(f"apt has no NCCL for this CUDA, and pip finds no {wheel}: {tail(told.stderr, 3)}")
    return versions[1].split(", ")


def download_wheel(wheel: str, version: str, index_url: str | None, folder: str) -> None:
    download = ["download", "--no-deps", "--no-cache-dir", "--only-binary=:all:", "--dest", folder]
    must([*_PIP, *download, f"{wheel}=={version}"], 3600, env=_index(index_url))


def _unpack(wheel: str, version: str, index_url: str | None, target: str) -> None:
    guard.check_folder(target)
    files.make_folders(paths.NCCL_WHEELS)
    with tempfile.TemporaryDirectory(dir=paths.NCCL_WHEELS, prefix=".ringup-") as work:
        download_wheel(wheel, version, index_url, work)
        with zipfile.ZipFile(glob.glob(f"{work}/*.whl")[0]) as archive:
            archive.extractall(work, [name for name in archive.namelist() if name.startswith("nvidia/nccl/")])
        tree = f"{work}/nvidia/nccl"
        if not os.path.exists(f"{tree}/lib/libnccl.so.2"):
            raise NodeError(f"{wheel} {version} holds no libnccl.so.2. Set ringup_nccl_version to another.")
        # Linkers look for the name without a version, which the wheel lacks.
        os.symlink("libnccl.so.2", f"{tree}/lib/libnccl.so")
        must(["chmod", "-R", "u=rwX,go=rX", tree])
        guard.remove_tree(target, ignore_errors=True)
        os.rename(tree, target)


def install_wheel(wheel: str, version: str, index_url: str | None, check_mode: bool) -> list[str]:
    name = f"{wheel}-{version}"
    if wheel_in_use() == name and f"{paths.NCCL_WHEELS}/{name}/" in run(["ldconfig", "-p"]).stdout:
        return []
    if not check_mode:
        if not os.path.exists(f"{paths.NCCL_WHEELS}/{name}/lib/libnccl.so.2"):
            _unpack(wheel, version, index_url, f"{paths.NCCL_WHEELS}/{name}")
        guard.write(paths.NCCL_LOADER, f"{paths.NCCL_WHEELS}/{name}/lib\n")
        must(["ldconfig"])
    return [f"install {wheel} {version}"]


def install_packages(version: str, check_mode: bool) -> list[str]:
    done = libraries.install([f"{name}={version}" for name in PACKAGES], check_mode)
    if os.path.exists(paths.NCCL_LOADER):
        done.append("stop using NCCL's wheel")
        if not check_mode:
            guard.remove(paths.NCCL_LOADER)
            must(["ldconfig"])
    return done
