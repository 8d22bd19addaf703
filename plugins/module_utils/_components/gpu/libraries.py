"""Installing packages that sit on top of the driver, without letting them touch it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..._base.errors import NodeError
from ..._platform.debian import apt

_DRIVER = re.compile(r"libcuda1|libnvidia-(compute|ml1)|nvidia-(driver|dkms|kernel-(?!support|common$))|cuda-drivers")


def spare_the_driver(specs: Sequence[str]) -> None:
    transaction = apt.would_do(specs)
    if harmed := [*filter(_DRIVER.match, transaction.unpacked), *transaction.removed]:
        raise NodeError(
            f"Installing {', '.join(specs)} would change or remove {', '.join(harmed)}. "
            "Set ringup_gpu_source to where the driver came from, or install it by hand."
        )


def install(specs: Sequence[str], check_mode: bool) -> list[str]:
    """Install and hold `name` or `name=version`. Returns what was, or would be, done."""
    if not check_mode:
        apt.finish_interrupted()
    present, names = apt.installed(), [spec.partition("=")[0] for spec in specs]
    have = {spec for name, one in present.items() if one.whole for spec in (name, f"{name}={one.version}")}
    lacking = [spec for spec in specs if spec not in have]
    if lacking and not check_mode:
        apt.update()
        spare_the_driver(specs)
        apt.install(specs)
    loose = apt.unheld(names)
    if not check_mode:
        apt.hold(loose)
    return [f"{verb} {', '.join(what)}" for verb, what in (("install", lacking), ("hold", loose)) if what]
