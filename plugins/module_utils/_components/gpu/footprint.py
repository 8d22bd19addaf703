"""The GPU stack's apt sources, pins and boot settings, and NCCL's wheel."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import File, Folder, Footprint, Group

FOOTPRINT = Footprint(
    "gpu",
    [
        Group(
            "NVIDIA's repository, and its key, which is trusted for that repository alone",
            [
                # A mirror's URL may hold a password.
                File(paths.NVIDIA_SOURCE, secret=True),
                File(paths.NVIDIA_ARMOURED_KEY),
                File(paths.NVIDIA_BINARY_KEY),
            ],
        ),
        Group(
            "The parts of the distribution's archive that the GPU stack needs",
            [File(paths.COMPONENTS_SOURCE, secret=True)],
        ),
        Group(
            "The driver's pin, and the version that we installed", [File(paths.DRIVER_PIN), File(paths.DRIVER_STATE)]
        ),
        Group(
            "The rule that keeps NVIDIA's repository from upgrading [a kept driver](gpus.md#what-a-host-has-already)",
            [File(paths.DRIVER_FENCE)],
        ),
        Group("The log of a driver build that failed", [File(paths.DRIVER_BUILD_LOG)]),
        Group(
            "The ban on nouveau, NVLink's module, and the reason why the driver waits for a reboot",
            [
                File(paths.NOUVEAU_BAN, custom_removal=True),
                File(paths.NVLINK_MODULES, custom_removal=True),
                File(paths.REBOOT_PENDING, custom_removal=True),
            ],
        ),
        Group(
            "NCCL's wheel, and its entry in the loader's path",
            [Folder(paths.NCCL_WHEELS, ["nvidia-nccl-*"]), File(paths.NCCL_LOADER, custom_removal=True)],
        ),
    ],
)
