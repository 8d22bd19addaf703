"""The names that each source gives to the driver's packages."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from ....module_utils._components.gpu.driver_plan import PackageSet
from ....module_utils._survey.facts import Platform
from .catalogue import OFFERS, SOURCES, Source
from .stack_model import NodeStack

_NVLINK5 = ["nvlsm", "infiniband-diags"]


@dataclass(frozen=True)
class _Naming:
    """Names from one branch on. {n} is the branch, and {open} is -open or nothing."""

    first_branch: int
    # The DKMS package is first.
    module: list[str]
    # libcuda and nvidia-smi.
    tools: list[str]
    # The package that brings the X driver, OpenGL and Vulkan.
    graphics: str
    fabric_manager: str | None = None
    persistence: list[str] = field(default_factory=list)
    # Packages whose versions do not follow the driver's.
    extras: list[str] = field(default_factory=list)


# Canonical's desktop driver has these names, and NVIDIA's had them up to 575.
_UBUNTU = _Naming(
    0,
    module=["nvidia-dkms-{n}{open}"],
    tools=["libnvidia-compute-{n}", "nvidia-utils-{n}"],
    graphics="nvidia-driver-{n}{open}",
    fabric_manager="nvidia-fabricmanager-{n}",
    persistence=["nvidia-compute-utils-{n}"],
)
_UBUNTU_580 = replace(
    _UBUNTU,
    first_branch=580,
    tools=["libnvidia-compute-{n}"],
    fabric_manager="nvidia-fabricmanager",
    persistence=["nvidia-persistenced"],
)
_UBUNTU_590 = replace(
    _UBUNTU_580,
    first_branch=590,
    module=["nvidia-dkms{open}"],
    tools=["libnvidia-compute"],
    graphics="nvidia-driver{open}",
)
_UBUNTU_SERVER = _Naming(
    0,
    module=["nvidia-dkms-{n}-server{open}", "nvidia-headless-{n}-server{open}"],
    tools=["libnvidia-compute-{n}-server", "nvidia-utils-{n}-server"],
    graphics="nvidia-driver-{n}-server{open}",
    fabric_manager="nvidia-fabricmanager-{n}",
    persistence=["nvidia-compute-utils-{n}-server"],
)
_NVIDIA_FOR_DEBIAN = _Naming(
    0,
    module=["nvidia-kernel{open}-dkms"],
    tools=["nvidia-driver-cuda"],
    graphics="nvidia-driver",
    fabric_manager="nvidia-fabricmanager-{n}",
    persistence=["nvidia-persistenced"],
)
_DEBIAN = _Naming(
    535,
    module=["nvidia-kernel{open}-dkms"],
    tools=["libcuda1", "nvidia-smi"],
    graphics="nvidia-driver",
    extras=["nvidia-persistenced"],
)
_DEBIAN_470 = _Naming(
    0,
    module=["nvidia-tesla-470-kernel-dkms"],
    tools=["libnvidia-tesla-470-cuda1", "nvidia-tesla-470-smi"],
    graphics="nvidia-tesla-470-driver",
    # Without it, nvidia-persistenced pulls in the library of the default branch.
    persistence=["libnvidia-tesla-470-cfg1"],
    extras=["nvidia-persistenced"],
)
# The newest naming is first.
_NAMINGS = {
    ("Ubuntu", "nvidia"): (_UBUNTU_590, _UBUNTU_580, _UBUNTU),
    ("Ubuntu", "distribution"): (_UBUNTU_SERVER,),
    ("Debian", "nvidia"): (
        replace(_NVIDIA_FOR_DEBIAN, first_branch=580, fabric_manager="nvidia-fabricmanager"),
        _NVIDIA_FOR_DEBIAN,
    ),
    ("Debian", "distribution"): (_DEBIAN, _DEBIAN_470),
}


def _naming(distribution: str, source: Source, branch: int) -> _Naming:
    return next(one for one in _NAMINGS[distribution, source] if branch >= one.first_branch)


def _named(patterns: Sequence[str], node: NodeStack) -> list[str]:
    return [one.format(n=node.driver_branch, open="-open" if node.modules == "open" else "") for one in patterns]


def whole(distribution: str, source: Source, node: NodeStack, graphics: bool = False) -> PackageSet:
    naming = _naming(distribution, source, node.driver_branch)
    patterns = [*naming.module, *naming.tools, *naming.persistence]
    if graphics:
        patterns.append(naming.graphics)
    if node.fabric_manager and naming.fabric_manager:
        patterns.append(naming.fabric_manager)
    return PackageSet(
        source,
        node.driver_branch,
        _named(patterns, node),
        extras=naming.extras + (_NVLINK5 if node.nvlink5 else []),
        pinning=f"nvidia-driver-pinning-{node.driver_branch}" if source == "nvidia" else None,
    )


def from_other_source(
    platform: Platform, source: Source, node: NodeStack, graphics: bool, same_branch: bool
) -> list[PackageSet]:
    """An equivalent driver from the other source, if it has one. A later branch runs the same CUDA versions."""
    (other,) = (one for one in SOURCES if one != source)
    offer = OFFERS[other, (platform.distribution, platform.version), platform.architecture]
    # Later branches drop the GPUs that need the proprietary modules.
    may_be_later = node.modules == "open" and not same_branch
    for branch in offer.branches:
        suits = branch == node.driver_branch or (may_be_later and branch > node.driver_branch)
        if suits and offer.carries(branch, node.modules, node.fabric_manager):
            return [whole(platform.distribution, other, replace(node, driver_branch=branch), graphics)]
    return []


def _family(distribution: str, node: NodeStack, installed: Collection[str]) -> tuple[Source, _Naming]:
    """The source and the naming scheme that the installed packages follow."""
    if distribution == "Ubuntu" and any("-server" in name for name in installed):
        return "distribution", _UBUNTU_SERVER
    # Only Canonical puts the whole version into the firmware's name.
    if any(name.startswith(f"nvidia-firmware-{node.driver_branch}-") for name in installed):
        return "distribution", _UBUNTU
    # Debian switches between its drivers through a package of this name.
    if distribution == "Debian" and any(name.endswith("-alternative") for name in installed):
        return "distribution", _naming(distribution, "distribution", node.driver_branch)
    return "nvidia", _naming(distribution, "nvidia", node.driver_branch)


def additions(
    distribution: str, node: NodeStack, installed: Collection[str], tools: bool, fabric_manager: bool
) -> list[PackageSet]:
    """The ways to give a kept driver its tools, or Fabric Manager. `installed` are its packages."""
    source, naming = _family(distribution, node, installed)
    own = _named(naming.tools, node) if tools else []
    if not fabric_manager:
        return [PackageSet(source, node.driver_branch, own)]
    # Canonical's Fabric Manager goes only with its -server driver.
    managers: dict[Source, _Naming] = {"distribution": naming} if naming is _UBUNTU_SERVER else {}
    managers["nvidia"] = _naming(distribution, "nvidia", node.driver_branch)
    return [
        PackageSet(
            origin,
            node.driver_branch,
            own + _named([names.fabric_manager or ""], node),
            extras=_NVLINK5 if node.nvlink5 else [],
            holds_kept_driver=origin == "nvidia",
        )
        for origin, names in managers.items()
    ]
