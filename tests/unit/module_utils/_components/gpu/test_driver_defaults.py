"""Real apt resolves the default stack of every platform, against stand-ins for both origins together."""

import csv
import functools
import re
from itertools import product

import pytest
from support.lab import ROOT
from support.private_apt import KERNEL, Machine, Repositories
from support.relations import canonical
from support.standin_repository import Signer

from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.gpu import driver_packages, libraries, pins
from plugins.module_utils._components.gpu.resolution import resolve
from plugins.module_utils._platform.debian import apt
from plugins.plugin_utils._plan.platforms import RELEASES

SAMPLE = ROOT.parent / "shared/samples/hardware/ubuntu-driver-packages.tsv"
PLATFORMS = [(*release, architecture) for release, architecture in product(RELEASES, ("amd64", "arm64"))]
every_platform = pytest.mark.parametrize("platform", PLATFORMS, ids="-".join)


@pytest.fixture(scope="module")
def repositories(tmp_path_factory):
    signer = Signer(tmp_path_factory.mktemp("gpg") / "home")
    return functools.cache(lambda platform: Repositories(tmp_path_factory.mktemp("repositories"), *platform, signer))


@pytest.fixture
def machine(repositories, platform, tmp_path, monkeypatch):
    return Machine(tmp_path, repositories(platform), monkeypatch)


def resolved(machine, **options):
    """The plan, and the packages of the stand-ins that apt would unpack for its driver and toolkit."""
    made = machine.plan(**options)
    machine.add_sources(made)
    specs, preferences = made.cuda_packages, []
    if made.driver:
        found = resolve(made.driver, [])
        specs, preferences = [*found.first, *found.specs, *specs], found.preferences
    with pins.supposing(preferences) as supposed:
        transaction = apt.would_do(specs, supposed)
    assert transaction.removed == []
    offered = (*machine.repositories.own, *machine.repositories.nvidias)
    return made, [one for one in offered if transaction.unpacked.get(one.name) == one.version]


def driver_of(packages):
    return [one for one in packages if driver_packages.is_driver_part(one.name, one.version)]


def held_in(packages):
    return {thing for one in packages for thing in one.holds}


@every_platform
def test_a_bare_host_gets_a_whole_driver_from_nvidia(machine):
    for nvswitch in (False, True):
        _, unpacked = resolved(machine, nvswitch=nvswitch)
        assert held_in(unpacked) >= {"dkms module", "libcuda", "nvidia-smi", "persistenced", "nvcc"}
        assert ("fabricmanager" in held_in(unpacked)) == nvswitch
        assert [one.name for one in driver_of(unpacked) if one not in machine.repositories.nvidias] == []
        assert len({one.upstream for one in driver_of(unpacked)}) == 1
        assert not any("xserver" in one.name for one in unpacked)


@every_platform
def test_the_distributions_driver_stays_whole_beside_nvidias_repository(machine, platform):
    machine.add_nvidias_repository()
    machine.apt_get("update")
    # An A100, since Ubuntu 22.04's toolkit is older than the H100.
    made, unpacked = resolved(machine, gpu="20b2", nvswitch=platform[0] == "Ubuntu", gpu_source="distribution")
    assert held_in(unpacked) >= {"dkms module", "libcuda", "nvidia-smi", "persistenced"}
    assert {one.name for one in unpacked} >= {*made.driver.packages, *made.cuda_packages}
    assert [one.name for one in unpacked if one not in machine.repositories.own] == []


@every_platform
def test_the_distributions_driver_is_kept_and_gets_a_toolkit_that_it_runs(machine, platform):
    if platform[0] == "Debian":
        machine.suppose_installed("nvidia-kernel-dkms", "libcuda1", "nvidia-smi")
    else:
        signed = f"linux-modules-nvidia-580-server-open-{KERNEL}"
        machine.suppose_installed(signed, "nvidia-headless-no-dkms-580-server-open", "nvidia-utils-580-server")
    cuda = {"12": "11.8", "13": "12.4", "26.04": "12.4"}.get(platform[1], "13.0")
    made, unpacked = resolved(machine)
    assert (made.driver, made.cuda, driver_of(unpacked)) == (None, cuda, [])
    libraries.spare_the_driver(made.cuda_packages)
    if platform[0] == "Ubuntu":
        _, unpacked = resolved(machine, nvswitch=True)
        assert [one.name for one in driver_of(unpacked)] == ["nvidia-fabricmanager-580"]
    else:
        with pytest.raises(NodeError, match=r"no complete driver 5.*\n.*fabricmanager-5\d\d: none"):
            resolved(machine, nvswitch=True)


@pytest.mark.parametrize("platform", [one for one in PLATFORMS if one[2] == "amd64"], ids="-".join)
def test_a_desktop_with_an_old_gpu_gets_its_graphics(machine):
    machine.suppose_installed("xserver-xorg-core")
    _, unpacked = resolved(machine, gpu="1db6")
    assert any(one.name.startswith("xserver-xorg-video-nvidia") for one in unpacked)
    assert not any("open" in one.name for one in driver_of(unpacked))


def _relations(text, version):
    """Less the architectures, and what concerns drivers before 450."""
    plain = re.sub(r" \[.*?\]", "", re.sub(r"\$\{\w+:Version\}", version, text))
    return {one for one in plain.split(", ") if one and not re.search(r"nvidia-384|\(<< [34]", one)}


@pytest.mark.skipif(not SAMPLE.exists(), reason="Canonical's own relations are not at hand")
def test_the_stand_in_has_canonicals_relations():
    theirs, ours = {}, {}
    with SAMPLE.open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            kinds = ("depends", "provides", "conflicts")
            theirs[row["package"]] = [_relations(row[kind], row["version"]) for kind in kinds]
            for one in canonical.driver(row["version"], server="server" in row["branch"]):
                ours[one.name] = [set(getattr(one, kind)) for kind in kinds]
    assert len(theirs) > 60
    assert ours == theirs
