"""What the plan asks of a node's driver."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._platform.debian.apt import Package, upstream


@dataclass(frozen=True)
class PackageSet:
    """One source's names for a driver, or for what a kept driver lacks."""

    source: str
    branch: int
    # These share one upstream version. In a whole driver, the DKMS package is first.
    packages: list[str]
    # These have versions of their own.
    extras: list[str] = field(default_factory=list)
    # NVIDIA's package that keeps apt to one branch.
    pinning: str | None = None
    # An upgrade of the kept driver would leave these packages behind.
    holds_kept_driver: bool = False

    def lacking(self, present: Mapping[str, Package], version: str | None) -> list[str]:
        whole = {name: upstream(one.version) for name, one in present.items() if one.whole}
        missing = [name for name in self.packages if name not in whole or whole[name] != version]
        return missing + [name for name in self.extras if name not in whole]


@dataclass(frozen=True)
class Driver:
    """`version` is that of a driver which stays. With `kept`, it is the site's, and only what it lacks is added."""

    branch: int
    modules: str
    version: str | None
    kept: bool
    replaces: str | None
    # The first that apt can install is taken.
    sets: list[PackageSet]
    distribution: str

    @property
    def packages(self) -> list[str]:
        return self.sets[0].packages


def read(data: dict[str, Any]) -> Driver:
    return Driver(**{**data, "sets": [PackageSet(**one) for one in data["sets"]]})
