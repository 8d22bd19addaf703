"""A node's platform, hardware, limits and packages."""

from __future__ import annotations

import glob
import os
import re
import resource
from collections.abc import Collection, Mapping

from .._base.files import peek
from .._platform.debian.apt import Package
from .._platform.debian.package_names import SURVEYED
from .facts import Limits, PciDevice, Platform

_CAP_SYS_RESOURCE = 1 << 24
_NVIDIA = "10de"


def key_values(text: str) -> dict[str, str]:
    """The `name=value` lines of a file. The first of each name counts."""
    found: dict[str, str] = {}
    for line in text.splitlines():
        name, equals, value = line.partition("=")
        if equals and not line.lstrip().startswith("#"):
            found.setdefault(name.strip(), value.strip())
    return found


def platform() -> Platform:
    release = key_values(peek("/etc/os-release") or peek("/usr/lib/os-release"))
    return Platform(
        distribution=release.get("ID", "unknown").strip("\"'").capitalize(),
        version=release.get("VERSION_ID", "").strip("\"'"),
        architecture=os.uname().machine,
        kernel=os.uname().release,
        systemd=os.path.isdir("/run/systemd/system"),
        container=any(map(os.path.exists, ("/run/systemd/container", "/run/.containerenv", "/.dockerenv"))),
    )


def identity() -> str:
    """Cloned machines share a machine id, and containers a boot id; none share both boot and network namespace."""
    return f"{peek('/proc/sys/kernel/random/boot_id')}/{os.stat('/proc/self/ns/net').st_ino}"


def cpu_flags() -> list[str]:
    """Those that Horovod's build can use."""
    flags = re.search(r"^flags\s*:(.*)", peek("/proc/cpuinfo"), re.MULTILINE)
    return sorted({"avx", "f16c", "fma"} & set(flags[1].split() if flags else ()))


def memory_available() -> int:
    match = re.search(r"MemAvailable:\s+(\d+)", peek("/proc/meminfo"))
    available = int(match[1]) * 1024 if match else 0
    caps = map(peek, ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"))
    return min([available, *(int(cap) for cap in caps if cap.isdigit())])


def limits() -> Limits:
    """Without the right to raise a hard limit, a login gets at most the one that pid 1 was given."""
    kernel_most = int(peek("/proc/sys/fs/nr_open") or 1048576)
    bounding = re.search(r"CapBnd:\s+(\w+)", peek("/proc/self/status"))
    real_root = peek("/proc/self/uid_map").split() in ([], ["0", "0", "4294967295"])
    if bounding and int(bounding[1], 16) & _CAP_SYS_RESOURCE and real_root:
        return Limits(kernel_most, None)
    nofile = _hard_limit("open files", resource.RLIMIT_NOFILE)
    memlock = _hard_limit("locked memory", resource.RLIMIT_MEMLOCK)
    return Limits(min(nofile or kernel_most, kernel_most), None if memlock is None else memlock // 1024)


def _hard_limit(name: str, kind: int) -> int | None:
    match = re.search(rf"Max {name}\s+\S+\s+(\S+)", peek("/proc/1/limits"))
    value = match[1] if match else str(resource.getrlimit(kind)[1])
    return int(value) if value.isdigit() else None


def pci_devices() -> list[PciDevice]:
    """NVIDIA's PCI functions, which show before any driver is there."""
    found = []
    for path in sorted(glob.glob("/sys/bus/pci/devices/*")):
        if peek(f"{path}/vendor")[2:] == _NVIDIA:
            found.append(
                PciDevice(os.path.basename(path), _NVIDIA, peek(f"{path}/device")[2:], peek(f"{path}/class")[2:])
            )
    return found


def packages_of_interest(installed: Mapping[str, Package], also: Collection[str]) -> dict[str, str]:
    """Name and version of each fully installed package that a role may ask for."""
    asked = (name for name in installed if name in also or SURVEYED.match(name))
    return {name: installed[name].version for name in asked if installed[name].whole}
