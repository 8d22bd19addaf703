"""Finding a transaction that gives a whole driver from one origin. apt simulates each, so nothing changes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..._base import paths
from ..._base.errors import NodeError
from ..._platform.debian import apt
from ..config_files import Entry
from . import driver_packages, pins
from .driver_plan import Driver, PackageSet

_DISTRIBUTIONS = ("Debian", "Ubuntu")
_PLACES = {"nvidia": "NVIDIA's repository", "distribution": "the distribution's archive"}
# A mirror that is being filled may lack a dependency of the newest versions.
_VERSIONS_TRIED = 3


@dataclass(frozen=True)
class Resolution:
    package_set: PackageSet
    version: str
    # What must be installed before the driver is.
    first: list[str]
    specs: list[str]
    preferences: list[Entry]


def missing_from(chosen: PackageSet, present: Mapping[str, apt.Package], version: str | None) -> list[str]:
    whole = {name: apt.upstream(one.version) for name, one in present.items() if one.whole}
    missing = [name for name in chosen.packages if name not in whole or whole[name] != version]
    return missing + [name for name in chosen.extras if name not in whole]


def complete_versions(offers: Sequence[apt.Offer], names: Sequence[str], branch: int) -> list[str]:
    """The versions that all these packages are offered at, the newest first. Fabric Manager may lag."""
    each = ({apt.upstream(one.version) for one in offers if one.name == name} for name in names)
    common = (version for version in set.intersection(*each) if version.startswith(f"{branch}."))
    return sorted(common, key=apt.version_key, reverse=True)


def _exact(offers: Sequence[apt.Offer], version: str) -> dict[str, str]:
    """Each package's first offer of that driver version."""
    return {one.name: one.version for one in reversed(offers) if apt.upstream(one.version) == version}


def _gaps(offers: Sequence[apt.Offer], names: Sequence[str], branch: int) -> str:
    def newest(name: str) -> str:
        return ", ".join(complete_versions(offers, [name], branch)[:3]) or "none"

    return f"Of branch {branch} it offers " + "; ".join(f"{name}: {newest(name)}" for name in names) + "."


def _origins(source: str, offers: Sequence[apt.Offer]) -> list[str]:
    """The source's own origin if apt has it, or else the origins that may be a mirror of it or a bundle."""
    present = {one.origin for one in offers}
    own = present.intersection(_DISTRIBUTIONS if source == "distribution" else [pins.NVIDIA])
    return sorted(own or present - {*_DISTRIBUTIONS, pins.NVIDIA})


def _fence(origin: str) -> Entry:
    for index in apt.indexes():
        if index.origin == pins.NVIDIA != origin:
            return pins.fence(index)
    return Entry(paths.DRIVER_FENCE, absent=True)


def _old_parts(present: Mapping[str, apt.Package], exact: Mapping[str, str]) -> list[str]:
    """What is installed of other drivers, or of this version from another origin."""
    names = [name for one in driver_packages.versions(present) for name in driver_packages.of_version(present, one)]
    old = (name for name in names if present[name].version != exact.get(name))
    # Programs of the desktop depend on these.
    return sorted(name for name in old if not name.startswith(("libxnvctrl", "nvidia-settings")))


def _check(transaction: apt.Transaction, offers: Sequence[apt.Offer], version: str) -> None:
    """Refuse a transaction that mixes in a driver package from outside `offers`, or removes another package."""
    offered = {(one.name, one.version) for one in offers}
    for name, exact in transaction.unpacked.items():
        fits = apt.upstream(exact) == version or driver_packages.INDEPENDENT.match(name)
        if driver_packages.is_driver_part(name, exact) and not (fits and (name, exact) in offered):
            raise NodeError(f"apt would mix {name} {exact} into it.")
    if others := driver_packages.bystanders(transaction.removed, apt.installed()):
        raise NodeError(f"apt would remove {', '.join(others)} for it.")


def _whole(
    driver: Driver, chosen: PackageSet, offers: Sequence[apt.Offer], version: str, build_needs: Sequence[str]
) -> Resolution:
    present, exact = apt.installed(), _exact(offers, version)
    preferences = [pins.pin(set(exact.values())), _fence(offers[0].origin)]
    specs = [
        f"{name}={exact[name]}" if name in exact else name for name in missing_from(chosen, present, driver.version)
    ]
    first = list(build_needs)
    if driver.version is None:
        pinning = chosen.pinning if any(one.name == chosen.pinning for one in offers) else None
        first += [f"{name}-" for name in present if name.startswith("nvidia-driver-pinning") and name != pinning]
        if pinning and pinning not in present:
            first.append(pinning)
    with pins.supposing(preferences) as options:
        if driver.version is None and (old := _old_parts(present, exact)):
            # apt moves no held package by itself, and leaves alone what nothing needs.
            needed = apt.would_do(specs, [*options, *apt.EMPTY_SYSTEM]).unpacked
            specs += [f"{name}={needed[name]}" if name in needed else f"{name}-" for name in old]
        specs = list(dict.fromkeys(specs))
        _check(apt.would_do([*first, *specs], options), offers, version)
    return Resolution(chosen, version, first, specs, preferences)


def _addition(chosen: PackageSet, offers: Sequence[apt.Offer], version: str) -> Resolution:
    """What a kept driver lacks, with not one of its own packages changed."""
    present = apt.installed()
    revisions = {present[name].version for name in driver_packages.of_version(present, version)}
    exact = _exact(sorted(offers, key=lambda one: one.version not in revisions), version)
    specs = [f"{name}={exact[name]}" if name in exact else name for name in missing_from(chosen, present, version)]
    with pins.supposing([pins.pin(revisions or set(exact.values()))]) as options:
        transaction = apt.would_do(specs, options)
    parts = {name: one for name, one in transaction.unpacked.items() if driver_packages.is_driver_part(name, one)}
    harmed = [name for name, one in parts.items() if name in present or apt.upstream(one) != version]
    if harmed or transaction.removed:
        raise NodeError(f"apt would change or remove {', '.join([*harmed, *transaction.removed])} for it.")
    # The pin is never written, so the dependencies are named too.
    specs += [f"{name}={one}" for name, one in parts.items() if name not in chosen.packages]
    return Resolution(chosen, version, [], specs, [])


def _candidates(driver: Driver, offers: Sequence[apt.Offer]) -> Iterator[tuple[PackageSet, list[apt.Offer]]]:
    """Each set of names, with the offers that it may be taken from."""
    if driver.kept:
        # Ubuntu's Fabric Manager may have the name and version of NVIDIA's, and would bring its -server driver along.
        ubuntus = {one for one in offers if one.origin == "Ubuntu" and one.name.startswith("nvidia-fabricmanager")}
        for one in driver.sets:
            yield one, [offer for offer in offers if one.source == "distribution" or offer not in ubuntus]
        return
    # A driver of ours is mended under the names that it was installed by.
    present = apt.installed()
    begun = [one for one in driver.sets if driver.version and one.packages[0] in present]
    for one in begun or driver.sets:
        origins = _origins(one.source, offers)
        if not origins:
            yield one, []
        for origin in origins:
            yield one, [offer for offer in offers if offer.origin == origin]


def _remedy(driver: Driver) -> str:
    if driver.kept:
        return "Upgrade the driver and run again, or replace it: set ringup_replace_driver and ringup_driver_branch."
    return "Check the mirror, or set ringup_driver_branch, or ringup_gpu_source and ringup_cuda_version."


def resolve(driver: Driver, build_needs: Sequence[str]) -> Resolution:
    present, reasons = apt.installed(), []
    for chosen, offers in _candidates(driver, apt.offers_matching(driver_packages.FAMILY)):
        place = _PLACES[chosen.source]
        lacking = missing_from(chosen, present, driver.version)
        names = [name for name in chosen.packages if name in lacking]
        versions = complete_versions(offers, names, chosen.branch) if names else [driver.version or ""]
        versions = [version for version in versions if driver.version in (None, version)]
        if not (versions and offers):
            reasons.append(f"From {place}: {_gaps(offers, names, chosen.branch)}")
            continue
        for version in versions[:_VERSIONS_TRIED]:
            try:
                if driver.kept:
                    return _addition(chosen, offers, version)
                return _whole(driver, chosen, offers, version, build_needs)
            except NodeError as error:
                reasons.append(f"{version} from {place}: {error}")
    told = "\n".join(reasons)
    raise NodeError(
        f"The package index has no complete driver {driver.version or driver.branch}, so no package was changed.\n"
        f"{told}\n{_remedy(driver)}"
    )
