"""What the plan asks of a node's driver."""

from __future__ import annotations

from dataclasses import dataclass, field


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
