"""The files of the shared folder. The folder itself and its data are never ours."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import File, Folder, Footprint, Group, Mention, Unit

EXPORTS = "/etc/exports.d/ringup.exports"
MOUNT_UNIT = Unit(f"{paths.UNITS}/ringup-shared-folder.service")
MOUNT_PROGRAM = f"{paths.LIBEXEC}/mount-shared-folder"

FOOTPRINT = Footprint(
    "shared_folder",
    [
        Group(
            "On the head: the export of the [shared folder](shared-folder.md)",
            [Folder("/etc/exports.d"), File(EXPORTS)],
        ),
        Group(
            "On a worker: the service that mounts it, and its empty, immutable mount point",
            [MOUNT_UNIT, File(MOUNT_PROGRAM), Mention("`ringup_shared_folder`")],
        ),
        Group("What was changed for the shared folder", [File(paths.SHARED_FOLDER_STATE)]),
    ],
)
