"""Removing the job container, and the images that we built."""

from __future__ import annotations

from ..._base import files, paths
from ..._base.commands import which
from ..._removal.context import Removal
from . import service
from .engine import Engine

_OUR_IMAGES = ("localhost/ringup-job:", "localhost/ringup-base:")


def _delete_images(removal: Removal, engine: Engine) -> None:
    for image in engine.attempt("images", "--format={{.Repository}}:{{.Tag}}").stdout.split():
        if not image.startswith(_OUR_IMAGES):
            continue
        # The engine refuses to delete an image that one of the site's containers uses.
        if removal.check_mode or engine.attempt("rmi", image).ok:
            removal.done.append(f"delete the image {image}")


def remove(removal: Removal) -> None:
    has_container = bool(files.read_state(paths.CONTAINER_STATE, paths.CONTAINER_FORMAT).get("engine"))
    if has_container:
        removal.done.extend(service.retire(may_restart=True, check_mode=removal.check_mode))
    if has_container or removal.with_packages:
        for name in ("podman", "docker"):
            if which(name):
                _delete_images(removal, Engine(name))
