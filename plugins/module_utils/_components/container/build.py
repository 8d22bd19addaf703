"""The container in which the roles make the image. The host's proxy and pip settings are only mounted into it."""

from __future__ import annotations

import json
import os
import re
import tempfile
from typing import Any
from urllib.parse import urlsplit

from ..._base import files, paths
from ..._base.background import announce
from ..._platform.debian import apt, bootstrap
from .. import guard
from ..gpu import apt_sources
from ..proxy import pip_config
from ..proxy.check import site_authorities
from .engine import Engine

NAME = "ringup-build"
_SETTINGS = paths.CONTAINER_BUILD_SETTINGS
_VARIABLES = (
    f"APT_CONFIG={_SETTINGS}/apt.conf",
    f"PIP_CONFIG_FILE={_SETTINGS}/pip.conf",
    f"PIP_CERT={_SETTINGS}/ca.pem",
)
_BARE = "python3,ca-certificates"
_PREPARE = f"""
export DEBIAN_FRONTEND=noninteractive
# Java's package fails without it.
mkdir -p /usr/share/man/man1
[ -x /usr/bin/python3 ] || {{ apt-get update; apt-get -y --no-install-recommends install {_BARE.replace(",", " ")}; }}
"""
_CLEAN = "apt-get clean; rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_* /tmp/* /root/.cache /root/.ansible"


def _lend_settings() -> str:
    """Write the host's download settings into a folder that the build container mounts, and return apt's."""
    guard.remove_tree(_SETTINGS, ignore_errors=True)
    # apt reads the certificates as a user of its own.
    files.make_folders(_SETTINGS, 0o711)
    guard.write(f"{_SETTINGS}/ca.pem", "".join(files.peek(path) + "\n" for path in site_authorities()))
    pip = "".join(f"{name} = {' '.join(value.split())}\n" for name, value in pip_config.of_root().items())
    guard.write(f"{_SETTINGS}/pip.conf", f"[global]\n{pip}", 0o600)
    settings = f'{apt.download_settings()}Acquire::https::CaInfo "{_SETTINGS}/ca.pem";\n'
    guard.write(f"{_SETTINGS}/apt.conf", settings, 0o600)
    return settings


def _own_release(engine: Engine, name: str, apt_settings: str) -> None:
    """Make a base image from this host's own package sources. mmdebstrap is installed only for that time."""
    announce("installing mmdebstrap")
    added = apt.ensure(["mmdebstrap"])
    try:
        sources = apt_sources.site_sources()
        own = [one for one in sources if (one.uri, one.suite) in apt_sources.own_archives(sources)]
        lines = [
            f"deb {one.uri} {one.suite} {' '.join(one.components)}" for one in own if not urlsplit(one.uri).password
        ]
        suite = re.findall(r"VERSION_CODENAME=(\w+)", files.peek("/etc/os-release"))[0]
        with tempfile.TemporaryDirectory(dir=paths.CACHE) as folder:
            announce("making the base image from the host's package sources")
            archive = bootstrap.archive(folder, suite, lines, _BARE, apt_settings, {"TMPDIR": folder})
            announce("importing the base image")
            engine.must("import", archive, name)
    finally:
        if added:
            announce("removing mmdebstrap")
            apt.purge(added)


def begin(engine: Engine, base: str, is_own_release: bool) -> dict[str, Any]:
    announce("preparing the build")
    engine.remove(NAME)
    files.make_folders(paths.CACHE)
    apt_settings = _lend_settings()
    if not engine.image_id(base):
        if is_own_release:
            _own_release(engine, base, apt_settings)
        else:
            engine.pull(base)
    announce("starting the build container")
    lent = [
        _SETTINGS,
        *pip_config.local_paths(pip_config.of_root()),
        *filter(os.path.exists, (paths.PROXY_STATE, paths.PROXY_CA_BUNDLE)),
    ]
    mounts = [*(f"--volume={path}:{path}:ro" for path in lent), f"--volume={paths.CACHE}:{paths.CACHE}"]
    engine.create(NAME, base, [*mounts, "--volume=/etc/hosts:/etc/hosts:ro"], "sleep 3600")
    engine.must("start", NAME)
    engine.write_python("build", NAME, _VARIABLES)
    announce("making sure that the build container has Python")
    engine.must("exec", *(f"--env={one}" for one in _VARIABLES), NAME, "/bin/sh", "-ec", _PREPARE)
    return {}


def finish(engine: Engine, image: str) -> dict[str, Any]:
    """Commit the build container. The image gets its name only now, so a failed build is never used."""
    announce("cleaning the build container")
    engine.must("exec", NAME, "/bin/sh", "-ec", _CLEAN)
    start = [f"--change=ENTRYPOINT {json.dumps(['/usr/bin/env'])}", f"--change=CMD {json.dumps(['bash', '-l'])}"]
    announce("committing the container as an image")
    engine.must("commit", *start, NAME, image)
    announce("removing the build container")
    engine.remove(NAME)
    guard.remove_tree(_SETTINGS)
    guard.remove(f"{paths.PYTHON_IN}build")
    return {"id": engine.image_id(image)}
