"""Installing the driver's packages at one exact version, and holding them there."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Mapping, Sequence

from ..._base import paths
from ..._base.commands import must, tail, which
from ..._base.errors import NodeError
from ..._platform.debian import apt, kernel
from .. import config_files, guard
from ..config_files import Entry
from . import driver_packages, pins
from .driver_plan import Driver, PackageSet
from .resolution import Resolution, missing_from, resolve


def _build_needs(driver: Driver) -> list[str]:
    """The headers and the compiler that DKMS still lacks."""
    present = apt.installed()
    names = [*kernel.header_packages(present, driver.distribution, os.uname().machine), *kernel.build_tools()]
    offers = apt.offers(name for name in names if name not in present)
    if offers.get(f"linux-headers-{kernel.running()}") == []:
        raise NodeError(
            f"The package index has no headers for the running kernel, {kernel.running()}. "
            "Upgrade the kernel, reboot, and run again."
        )
    return [name for name, versions in offers.items() if versions]


def _take_back(before: Mapping[str, apt.Package], version: str) -> None:
    """Purge what a failed install added. A half-configured package would make every later use of apt fail."""
    now = apt.installed()
    # A package that was half configured before is from an earlier, interrupted attempt.
    untouched = {name for name, one in before.items() if one.whole and now.get(name) == one}
    new = set(driver_packages.of_version(now, version)) - untouched
    new.update(name for name, one in now.items() if name not in before and not one.whole)
    with contextlib.suppress(NodeError):
        # The site's programs may depend on the libraries, which then stay.
        removed = apt.would_do([f"{name}-" for name in sorted(new)]).removed
        if driver_packages.bystanders(set(removed) - new, now):
            new = {name for name in new if not now[name].whole}
    if new:
        apt.purge(sorted(new))


def _install_or_take_back(driver: Driver, version: str, specs: Sequence[str]) -> None:
    before, started = apt.installed(), time.time() - 1
    outcome = apt.try_install(specs)
    if outcome.ok:
        return
    build = kernel.failed_build(started)
    _take_back(before, version)
    now = apt.installed()
    versions = driver_packages.modules(now).values()
    if not driver.kept and version not in versions:
        config_files.apply(
            [Entry(paths.DRIVER_PIN, absent=True), Entry(paths.DRIVER_STATE, absent=True)], check_mode=False
        )
    broken = [name for name, one in now.items() if not one.whole]
    after = f"dpkg still has {', '.join(broken)} half installed." if broken else "Its packages were taken out again."
    if driver.replaces and driver.replaces not in versions:
        after += f" The old driver, {driver.replaces}, is removed."
    if not build:
        raise NodeError(
            f"The driver {version} cannot be installed: {tail(outcome.stdout + outcome.stderr, 10)} {after}"
        )
    guard.write(paths.DRIVER_BUILD_LOG, build[2] + "\n")
    raise NodeError(
        f"The driver {version} does not compile for kernel {build[0]}: {build[1]} "
        f"(the log is {paths.DRIVER_BUILD_LOG}). {after} "
        "Choose another ringup_driver_branch or ringup_gpu_source, or an older kernel.",
        finding="module-not-built",
    )


def _download(driver: Driver, found: Resolution) -> None:
    """Download the new driver before the old one is removed."""
    try:
        with pins.supposing(found.preferences) as options:
            apt.download([*found.first, *found.specs], options)
    except NodeError as error:
        old = f", so {driver.replaces} stays" if driver.replaces else ""
        raise NodeError(f"The driver {found.version} cannot be fetched{old}. {error}") from None


def _install(driver: Driver) -> Resolution:
    complaints = apt.update()
    try:
        found = resolve(driver, [] if driver.kept else _build_needs(driver))
    except NodeError as error:
        raise NodeError(f"{error} {complaints}".strip()) from None
    if not driver.kept:
        _download(driver, found)
        # DKMS builds for the headers that are there when the driver's package is configured.
        if found.first:
            # The fence around an old driver stays on the disk until that driver goes.
            with pins.supposing(found.preferences) as options:
                apt.install(found.first, options)
        if driver.replaces and which("nvidia-uninstall"):
            must(["nvidia-uninstall", "--silent"], 900)
        guard.write_state(paths.DRIVER_STATE, paths.DRIVER_FORMAT, version=found.version, modules=driver.modules)
        config_files.apply(found.preferences, check_mode=False)
    _install_or_take_back(driver, found.version, found.specs)
    return found


def _build_for_running_kernel(driver: Driver, version: str) -> None:
    """Build the module that is missing after a kernel upgrade that came without headers."""
    apt.update()
    started = time.time() - 1
    if needs := _build_needs(driver):
        _install_or_take_back(driver, version, needs)
    with contextlib.suppress(NodeError):
        must(["dkms", "autoinstall"], 3600)
    if not kernel.built_modules():
        build = kernel.failed_build(started)
        why = build[1] if build else "DKMS built none. See `dkms status`."
        raise NodeError(
            f"The driver {version} has no module for kernel {kernel.running()}: {why}", finding="module-not-built"
        )


def _to_hold(driver: Driver, chosen: PackageSet, version: str) -> list[str]:
    # The distribution upgrades its driver, its Fabric Manager and its signed modules together. A hold would leave
    # the next kernel without a module.
    if driver.kept and not chosen.holds_kept_driver:
        return []
    names = driver_packages.of_version(apt.installed(), version)
    return apt.unheld([*names, chosen.pinning] if chosen.pinning else names)


def ensure(driver: Driver, check_mode: bool) -> list[str]:
    """Returns what was, or would be, done."""
    if not check_mode:
        apt.finish_interrupted()
    present, version, done = apt.installed(), driver.version or "", []
    chosen = next((one for one in driver.sets if not missing_from(one, present, driver.version)), None)
    if chosen is None:
        chosen = driver.sets[0]
        if not check_mode:
            found = _install(driver)
            chosen, version = found.package_set, found.version
        lacking = ", ".join(missing_from(chosen, present, driver.version))
        done.append(f"install {lacking} of the driver {version or driver.branch}")
    if not (driver.kept or kernel.built_modules()):
        done.append(f"build the module for kernel {kernel.running()}")
        if not check_mode:
            _build_for_running_kernel(driver, version)
    if loose := _to_hold(driver, chosen, version):
        done.append(f"hold {', '.join(loose)}")
        if not check_mode:
            apt.hold(loose)
    return done
