"""The roster, the service that restores our blocks, and the folders that all components share."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import EVERYTHING, Block, File, Folder, Footprint, Group, Unit

FOOTPRINT = Footprint(
    "roster",
    [
        Group(
            "The roster, and the other components' keys, settings and state",
            [Folder(paths.ETC, EVERYTHING), File(paths.ROSTER)],
        ),
        Group(
            "The frameworks, the examples, the launcher and our helper programs",
            [
                Folder(paths.OPT),
                Folder(paths.JOB_BIN, EVERYTHING, surveyed=True),
                Folder(paths.LIBEXEC, EVERYTHING, surveyed=True),
            ],
        ),
        Group(
            "Other components' state, downloads and run-time files",
            [Folder(paths.LIB), Folder(paths.CACHE), Folder(paths.RUN)],
        ),
        Group(
            "A service that root runs at boot, and the copies from which it puts our blocks back into /etc/hosts and "
            "/etc/nccl.conf. cloud-init rewrites the first, and Azure's HPC image the second",
            [
                Unit(paths.RESTORE_UNIT),
                File(paths.RESTORE_PROGRAM),
                Block(f"{paths.BLOCKS}/hosts"),
                Block(f"{paths.BLOCKS}/nccl.conf"),
            ],
        ),
    ],
)
