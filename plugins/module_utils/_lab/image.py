"""The image of a bare node: an init system, sshd, Python and sudo, and nothing that a role installs."""

from __future__ import annotations

import hashlib
import tempfile

from .._base.commands import must, run
from .._platform.debian import bootstrap
from . import host

SUITES = {"12": "bookworm", "13": "trixie"}
PACKAGES = (
    "systemd,systemd-sysv,dbus,libpam-systemd,openssh-server,python3,python3-apt,sudo,iproute2,ca-certificates,procps"
)


def _arguments(release: str) -> list[str]:
    suite, mirrors = SUITES[release], host.debian_mirrors()
    sources = []
    if "Debian" in mirrors:
        sources = [f"deb {mirrors['Debian']} {name} main" for name in (suite, f"{suite}-updates")]
        if "Debian-Security" in mirrors:
            sources.append(f"deb {mirrors['Debian-Security']} {suite}-security main")
    return [suite, *sources]


def ensure(release: str, apt_settings: str) -> str:
    """Build the image of a Debian release unless it is cached, and return its name."""
    suite, *sources = _arguments(release)
    recipe = hashlib.sha256(repr((bootstrap.OPTIONS, PACKAGES, sources)).encode()).hexdigest()[:12]
    name = f"localhost/ringup-lab:{suite}-{recipe}"
    if not run(["podman", "image", "exists", name]).ok:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            archive = bootstrap.archive(folder, suite, sources, PACKAGES, apt_settings)
            must(["podman", "import", archive, name], timeout=600)
    return name
