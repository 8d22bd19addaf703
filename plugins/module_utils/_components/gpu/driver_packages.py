"""Which packages belong to a driver, under the names of NVIDIA, Canonical and Debian."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from ..._base import paths
from ..._base.files import read_state
from ..._platform.debian.apt import Package, upstream, version_key

# The toolkit's libraries match too. Only their versions tell them apart.
FAMILY = "nvidia|libnv|libcuda|cuda-drivers|libxnvctrl"
# These work with a driver of any version, and the distributions package them apart from it.
INDEPENDENT = re.compile(r"nvidia-(modprobe|persistenced|settings|xconfig)$|libxnvctrl")
_DKMS = re.compile(r"nvidia-(dkms|.*-dkms$)")
_PREBUILT = re.compile(r"linux-modules-nvidia-(\d{3})")
_CORE = re.compile(r"nvidia-(kernel-common|kernel-source|utils|smi$)|libnvidia-compute|libcuda1$")
# Packages that belong to one driver but have a version of their own.
_ACCESSORY = re.compile(r"linux-(modules|objects|signatures)-nvidia|nvidia-driver|libnvidia-egl-")


def is_driver_part(name: str, version: str) -> bool:
    return bool(re.search(FAMILY, name) and re.match(r"\d{3}\.\d", upstream(version)))


def of_version(packages: Mapping[str, Package], version: str) -> list[str]:
    parts = (name for name, one in packages.items() if is_driver_part(name, one.version))
    return sorted(name for name in parts if upstream(packages[name].version) == version)


def _matching(packages: Mapping[str, Package], pattern: re.Pattern[str]) -> dict[str, str]:
    found = {name: one.version for name, one in packages.items() if pattern.match(name)}
    return {name: upstream(version) for name, version in found.items() if is_driver_part(name, version)}


def versions(packages: Mapping[str, Package]) -> set[str]:
    """The version of each driver whose module, libraries or tools are installed."""
    return {*_matching(packages, _DKMS).values(), *_matching(packages, _CORE).values()}


def modules(packages: Mapping[str, Package]) -> dict[str, str]:
    """Each package that brings a kernel module, with its driver's version. Without one there is no driver."""
    found, candidates = _matching(packages, _DKMS), versions(packages)
    for name in packages:
        # Canonical's signed modules bear the kernel's version.
        if match := _PREBUILT.match(name):
            of_branch = [version for version in candidates if version.startswith(f"{match[1]}.")]
            if of_branch:
                found[name] = max(of_branch, key=version_key)
    return found


def has_sites_driver(packages: Mapping[str, Package]) -> bool:
    """Whether any part is installed of a driver that we did not install."""
    ours = read_state(paths.DRIVER_STATE, paths.DRIVER_FORMAT).get("version")
    return bool(versions(packages) - {ours})


def bystanders(names: Iterable[str], packages: Mapping[str, Package]) -> list[str]:
    """The installed packages among `names` that belong to no driver, and so must not be removed with one."""
    others = (name for name in names if name in packages and not _ACCESSORY.match(name))
    return sorted(name for name in others if not is_driver_part(name, packages[name].version))
