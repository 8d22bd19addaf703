"""What the job container needs on its host."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import EVERYTHING, File, Folder, Footprint, Group, Link, Mention, Unit

FOOTPRINT = Footprint(
    "container",
    [
        Group(
            "The job container's keys and settings",
            [Folder(paths.CONTAINER_ETC, EVERYTHING), File(paths.CONTAINER_ROSTER)],
        ),
        Group(
            "The job container's service, the name of its engine, and the ways in for users and for Ansible",
            [
                Unit(paths.CONTAINER_UNIT, custom_removal=True),
                File(paths.CONTAINER_STATE),
                File(paths.CONTAINER_RUN, custom_removal=True),
                Link(paths.COMMAND_LINK, paths.JOB_BIN),
                File(f"{paths.PYTHON_IN}*"),
            ],
        ),
        Group(
            "The program that root runs before each start of a container with GPUs, and what it makes: podman's "
            "description of them, and the links by which systemd knows them",
            [
                File(paths.CONTAINER_GPU_PROGRAM),
                Folder(paths.CDI),
                File(paths.CDI_SPEC, custom_removal=True),
                Mention("links in /dev/char"),
            ],
        ),
        Group(
            "podman's description of the GPUs, as release 0.1.0 wrote it",
            [File(paths.EARLIER_CDI_SPEC, custom_removal=True)],
        ),
        Group(
            "The logs of the image's build, and the image while it is copied",
            [Folder(paths.CACHE, ["container", "image", "image.inbox"])],
        ),
        Group(
            "The host's proxy and pip settings, while the image is built",
            [Folder(paths.CONTAINER_BUILD_SETTINGS, EVERYTHING)],
        ),
    ],
)
