"""One NCCL for the cluster, picked from what is really offered: few versions are built for any one CUDA."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from ..._diagnosis.findings import Finding, RefusedError, by_value, error, listing, spread
from .catalogue import LAST_NCCL_BEFORE_PASCAL, numbers, within

_APT = re.compile(r"(?:\d+:)?(?P<release>\d+\.\d+\.\d+)[^-]*-.+")
_BUILT_FOR = re.compile(r"\+cuda(\d+\.\d+)")
_FINAL_WHEEL = re.compile(r"(?P<release>\d+\.\d+\.\d+)(?:\.\d+)*(?:\.post\d+)?")


@dataclass(frozen=True)
class NcclOffers:
    """The versions of NCCL that one host can install, and the one that it has."""

    # Versions of libnccl2.
    packages: list[str]
    # None until the package index has been asked.
    wheels: list[str] | None
    installed: str | None


@dataclass(frozen=True)
class NcclChoice:
    kind: Literal["apt", "wheel"]
    version: str
    release: str


def wheel_name(cuda: str) -> str:
    return f"nvidia-nccl-cu{numbers(cuda)[0]}"


def last_release(capabilities: Iterable[str]) -> str | None:
    """The last NCCL, such as 2.27, that has kernels for all these compute capabilities. None if every release has."""
    return LAST_NCCL_BEFORE_PASCAL if any(numbers(one) < (6, 0) for one in capabilities) else None


def is_after(release: str, last: str | None) -> bool:
    return last is not None and numbers(release)[:2] > numbers(last)


def choose_nccl(
    cuda: str,
    offers: Mapping[str, NcclOffers],
    pinned: str | None,
    *,
    distribution_packages: bool = False,
    last: str | None = None,
) -> NcclChoice | None:
    """None means that apt has nothing, and that the hosts' wheels must be looked up before asking again."""
    usable = {
        host: [one for one in _usable(view, cuda, distribution_packages) if not is_after(one.release, last)]
        for host, view in offers.items()
    }
    takers = Counter(one for own in usable.values() for one in own if not pinned or within(one.release, pinned))
    common = [one for one, count in takers.items() if count == len(offers)]
    installed = Counter(view.installed for view in offers.values())

    def merit(one: NcclChoice) -> tuple[object, ...]:
        step = _built_for(one.version, cuda)[1] - numbers(cuda)[1]
        digits = [int(part) for part in re.findall(r"\d+", one.version)]
        return (installed[one.version], one.kind == "apt", -abs(step), -step, numbers(one.release), digits)

    if common:
        return max(common, key=merit)
    if not offers or any(view.wheels is None for view in offers.values()):
        return None
    raise RefusedError([_nothing_fits(cuda, usable, pinned, last)])


def _built_for(version: str, cuda: str) -> tuple[int, ...]:
    """The CUDA that a version names. Wheels and the distribution's packages name none, and count as `cuda`."""
    match = _BUILT_FOR.search(version)
    return numbers(match[1] if match else cuda)


def _usable(view: NcclOffers, cuda: str, distribution_packages: bool) -> list[NcclChoice]:
    have = [view.installed] if view.installed else []
    # The distributions build theirs with nvidia-cuda-toolkit, which ends at CUDA 12.
    distribution_packages = distribution_packages and numbers(cuda) < (13, 0)
    packages = [
        NcclChoice("apt", version, match["release"])
        for version in dict.fromkeys(view.packages + have)
        if (match := _APT.fullmatch(version))
        and (distribution_packages or _BUILT_FOR.search(version))
        and _built_for(version, cuda)[0] == numbers(cuda)[0]
    ]
    wheels = [
        NcclChoice("wheel", version, match["release"])
        for version in dict.fromkeys((view.wheels or []) + have)
        if (match := _FINAL_WHEEL.fullmatch(version))
    ]
    return packages + wheels


def _nothing_fits(cuda: str, usable: Mapping[str, list[NcclChoice]], pinned: str | None, last: str | None) -> Finding:
    def told(own: list[NcclChoice]) -> str:
        newest_first = sorted(own, key=lambda one: numbers(one.release), reverse=True)
        return listing([one.version for one in newest_first]) or "nothing"

    lacking = [host for host, own in usable.items() if not any(not pinned or within(o.release, pinned) for o in own)]
    offered = spread(by_value((host, told(own)) for host, own in usable.items()))
    wanted = f"NCCL {pinned}" if pinned else "NCCL"
    if last:
        wanted += f" (up to {last}, for the oldest GPUs)"
    fix = (
        "Set ringup_nccl_version to a version that all are offered, or unset it."
        if pinned
        else f"Give all hosts one repository that has libnccl2, or one package index that has {wheel_name(cuda)}."
    )
    evidence = f"No {wanted} for CUDA {cuda} is offered to every host. There is {offered}."
    return error("nccl-not-offered", lacking or usable, evidence, fix)
