"""The kernel that the driver's module is built for, and what a failed build left in its log."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable

from ..._base.files import peek
from ..._components.frameworks.compiler_log import first_error

MODULES = "/lib/modules"
CONFIG = "/boot/config-{}"


def running() -> str:
    return os.uname().release


def is_own() -> bool:
    """Whether the running kernel is this system's own. A container runs on its host's, and has no modules for it."""
    return os.path.isdir(f"{MODULES}/{running()}")


def header_packages(installed: Iterable[str], distribution: str, architecture: str) -> list[str]:
    """Headers for the running kernel, and those that follow each kernel upgrade, so that DKMS can build again."""
    flavours = [match[1] for match in map(re.compile(r"linux-image-([a-z][\w.-]*)").fullmatch, installed) if match]
    following = [f"linux-headers-{name}" for name in flavours if not name.startswith(("unsigned", "extra"))]
    if is_own():
        exact = [] if os.path.isdir(f"{MODULES}/{running()}/build") else [f"linux-headers-{running()}"]
        return exact + following
    generic = "generic" if distribution == "Ubuntu" else {"aarch64": "arm64"}.get(architecture, "amd64")
    return following or [f"linux-headers-{generic}"]


def build_tools() -> list[str]:
    """What DKMS needs for the running kernel and does not depend on: that kernel's own gcc, and its compressor."""
    config = peek(CONFIG.format(running()))
    tools: list[str] = re.findall(r'(?m)^CONFIG_CC_VERSION_TEXT="\S*?(gcc-\d+) ', config)
    if "CONFIG_MODULE_COMPRESS_ZSTD=y" in config:
        tools.append("zstd")
    return tools


def built_modules() -> list[str]:
    return sorted(glob.glob(f"{MODULES}/{running() if is_own() else '*'}/updates/**/nvidia*.ko*", recursive=True))


def failed_build(since: float) -> tuple[str, str, str] | None:
    """The kernel, the compiler's first error and the whole log of a DKMS build that failed after `since`."""
    for path in glob.glob("/var/lib/dkms/nvidia*/*/build/make.log"):
        log = peek(path)
        if os.stat(path).st_mtime >= since and first_error(log):
            kernel = re.search(r"for kernel (\S+)", log)
            return kernel[1] if kernel else running(), first_error(log), log
    return None
