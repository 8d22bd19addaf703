"""Docker or podman, as far as they can be driven alike."""

from __future__ import annotations

import json
import os
import resource
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._base import files, paths
from ..._base.background import announce
from ..._base.commands import Outcome, must, run
from ..._survey.system import platform
from ..._transfer.cargo import sha256
from .. import config_files, guard
from ..config_files import Entry
from ..proxy import downloads

ARCHIVE = f"{paths.CACHE}/image/image.tar"
_LONG = 3600
# Docker would put the proxy of its client's settings into a container's environment, and from there into an image.
_NO_CLIENT_SETTINGS = {"DOCKER_CONFIG": "/nonexistent"}
_PYTHON = """#!/bin/sh
# Written by ringup.cluster. Runs an Ansible module, from a file or from the input, in a container.
[ $# = 0 ] || exec < "$1"
{engine} exec --interactive {options}{container} /usr/bin/python3
# Ansible would take the engine's 255 for that of a lost connection.
exit $(($? == 255 ? 125 : $?))
"""


@dataclass(frozen=True)
class Engine:
    name: str

    def must(self, *arguments: str, stdin: str = "") -> str:
        return must([self.name, *arguments], _LONG, stdin, _NO_CLIENT_SETTINGS)

    def attempt(self, *arguments: str) -> Outcome:
        return run([self.name, *arguments], 120, env=_NO_CLIENT_SETTINGS)

    def inspect(self, kind: str, name: str) -> dict[str, Any]:
        told = self.attempt(kind, "inspect", name)
        found: dict[str, Any] = json.loads(told.stdout)[0] if told.ok else {}
        return found

    def image_id(self, image: str) -> str:
        return str(self.inspect("image", image).get("Id", "")).removeprefix("sha256:")

    def pull(self, image: str) -> dict[str, Any]:
        announce(f"pulling {image}")
        must([self.name, "pull", image], _LONG, env=downloads.variables())
        return {"id": self.image_id(image)}

    def remove(self, container: str) -> None:
        self.attempt("stop", "-t", "5", container)
        self.attempt("rm", "--force", container)

    def create(self, container: str, image: str, options: Sequence[str], script: str) -> None:
        """Create a container on the host's network. The script's shell is pid 1, and so reaps orphaned processes."""
        own = []
        if self.name == "podman":
            own += ["--http-proxy=false", "--pids-limit=-1"]
            # Inside another container, podman cannot create cgroups.
            if platform().container:
                own.append("--cgroups=disabled")
        # The engine's own defaults may lie above what this host allows.
        for name, kind in (("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC)):
            if not any(option.startswith(f"--ulimit={name}=") for option in options):
                own.append("--ulimit={0}={1}:{1}".format(name, resource.getrlimit(kind)[1]))
        common = ["--name", container, "--network=host", "--uts=host", "--user=0", "--entrypoint=/bin/sh"]
        self.must(
            "create", *common, *own, *options, image, "-c", f"trap 'exit 0' TERM; while :; do {script} & wait; done"
        )

    def write_python(self, place: str, container: str, variables: Sequence[str] = ()) -> bool:
        options = "".join(f"--env={variable} " for variable in variables)
        text = _PYTHON.format(engine=self.name, options=options, container=container)
        entry = Entry(paths.PYTHON_IN + place, content=text, mode="0755", program=True)
        return bool(config_files.apply([entry], check_mode=False))

    def save(self, image: str) -> dict[str, Any]:
        announce("writing the image to an archive")
        guard.check(ARCHIVE)
        files.make_folders(os.path.dirname(ARCHIVE), 0o755)
        draft = f"{os.path.dirname(ARCHIVE)}/.saving"
        try:
            guard.remove(draft)
            self.must("save", "--output", draft, image)
            os.replace(draft, ARCHIVE)
        finally:
            guard.remove(draft)
        announce("computing the archive's checksum")
        return {"checksum": sha256(ARCHIVE), "size": os.stat(ARCHIVE).st_size}

    def load(self) -> dict[str, Any]:
        announce("loading the image from the archive")
        try:
            self.must("load", "--input", ARCHIVE)
        finally:
            discard()
        return {}


def discard() -> dict[str, Any]:
    announce("deleting the archive")
    guard.remove(ARCHIVE)
    return {}
