"""What an engine needs before it can run the job container: a daemon for Docker, and a way to the GPUs for both."""

from __future__ import annotations

import os
import re
import time

from ..._base.commands import must, run, tail, which
from ..._base.errors import NodeError
from .engine import Engine

# The first version of podman that takes CDI's device names.
PODMAN_FOR_GPUS = (4, 1)
OLD_PODMAN_FIX = "Set ringup_container to docker, or install podman {}.{} or later".format(*PODMAN_FOR_GPUS)
_DOCKER_UNIT = "docker.service"
_HOOK = "nvidia-container-runtime-hook"


def podman_is_too_old(version: str) -> bool:
    """`version` comes from dpkg or from podman itself. A version that cannot be parsed counts as new enough."""
    found = re.search(r"(\d+)\.(\d+)", version)
    return found is not None and (int(found[1]), int(found[2])) < PODMAN_FOR_GPUS


def _docker_unit(name: str) -> str:
    return run(["systemctl", "show", f"--property={name}", "--value", _DOCKER_UNIT]).stdout.strip()


def _start_docker(engine: Engine, check_mode: bool) -> list[str]:
    """Enable and start Docker, which we keep its package from doing. A snap has no such unit, and needs neither."""
    steps = []
    if _docker_unit("UnitFileState") == "disabled":
        steps.append("enable Docker")
        if not check_mode:
            # A reload can take the GPUs from running containers.
            must(["systemctl", "enable", "--no-reload", _DOCKER_UNIT])
    if not engine.attempt("info").ok:
        steps.append("start Docker")
        if not check_mode and not (started := run(["systemctl", "start", _DOCKER_UNIT], 300)).ok:
            message = f"Docker does not start: {tail(started.stderr, 2)} See `journalctl -u docker`"
            raise NodeError(message, finding="container")
    return steps


def prepare(engine: Engine, gpus: bool, check_mode: bool) -> list[str]:
    """Returns what was, or would be, done."""
    if engine.name == "docker":
        return _start_docker(engine, check_mode)
    if gpus and podman_is_too_old(version := engine.attempt("--version").stdout.strip()):
        raise NodeError(f"Its {version} cannot give a container GPUs. {OLD_PODMAN_FIX}", finding="container")
    return []


def _docker_is_older_than_toolkit() -> bool:
    hook, since_boot = which(_HOOK), _docker_unit("ActiveEnterTimestampMonotonic")
    if not hook or not since_boot.isdigit() or not int(since_boot):
        return False
    started = time.time() - time.monotonic() + int(since_boot) / 1e6
    # dpkg gives a file the time at which it was built, so only ctime tells when it came.
    return started < os.stat(hook).st_ctime


def make_docker_find_gpus(engine: Engine, image: str, own_container: str, may_restart: bool) -> list[str]:
    """Restart Docker if a trial container gets no GPUs: Docker looks for NVIDIA's toolkit only when it starts."""
    trial = ("run", "--rm", "--network=none", "--gpus=all", "--entrypoint=/bin/sh", image, "-c", "true")
    steps = []
    tried = engine.attempt(*trial)
    if not tried.ok and _docker_is_older_than_toolkit():
        others = sorted(set(engine.must("ps", "--format={{.Names}}").split()) - {own_container})
        if others and not may_restart:
            raise NodeError(
                "Docker must restart to find NVIDIA's container toolkit, which would stop its other containers"
                f" ({', '.join(others[:8])}). Restart it when that suits, or consent with ringup_restart",
                finding="busy",
            )
        must(["systemctl", "restart", _DOCKER_UNIT], 300)
        steps.append("restart Docker")
        tried = engine.attempt(*trial)
    if not tried.ok:
        raise NodeError(f"Docker cannot give a container the GPUs: {tail(tried.stderr, 4)}", finding="container")
    return steps
