"""Taking NCCL's wheel out of the loader's path, and removing the driver's boot settings."""

from __future__ import annotations

from ..._base import paths
from ..._base.commands import must
from ..._removal.context import Removal
from . import activate


def remove(removal: Removal) -> None:
    if removal.delete(paths.NCCL_LOADER) and not removal.check_mode:
        must(["ldconfig"])
    # A driver that stays installed must still load after a reboot.
    if removal.with_packages:
        if removal.delete(paths.NOUVEAU_BAN) and not removal.check_mode:
            activate.renew_initramfs()
        removal.delete(paths.NVLINK_MODULES, paths.REBOOT_PENDING)
