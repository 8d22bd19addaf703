"""What must hold for every component."""

from dataclasses import fields

import pytest
from support.lab import ROOT
from support.surveys import node, plan, target_of

from plugins.module_utils._components import guard
from plugins.module_utils._components.footprints import FOOTPRINTS
from plugins.module_utils._components.roster.footprint import FOOTPRINT as ROSTER_FOOTPRINT
from plugins.module_utils._survey.facts import Mpi, PciDevice, Platform
from plugins.plugin_utils._components.component import SharedFile
from plugins.plugin_utils._components.registry import COMPONENTS
from plugins.plugin_utils._plan.model import Changes

H100 = [PciDevice("0000:01:00.0", "10de", "2330", "030200")]
EVERYTHING = {"frameworks": ["pytorch"], "gridengine": True, "proxy": "http://proxy.example:3128"}
NODES = {
    "everything": node(1, EVERYTHING, pci=H100, mpi=Mpi(free_names=["mpirun", "mpiexec"])),
    "Open MPI 5": node(1, platform=Platform("Debian", "13", "x86_64")),
    "the site's Open MPI": node(1, {"mpi_prefix": "/sw/mpi"}, mpi=Mpi("5.0.7", "/sw/mpi/etc")),
    "a container": node(1, {"container": "podman"}),
}


def test_changes_has_exactly_one_field_for_each_component():
    assert sorted(one.name for one in fields(Changes)) == sorted(one.name for one in COMPONENTS)


def test_the_nodes_know_every_components_footprint():
    assert [one.name for one in COMPONENTS if one.footprint not in FOOTPRINTS] == []


def test_each_module_exists_and_has_one_owner():
    owned = [module for one in COMPONENTS for module in one.modules]
    assert len(owned) == len(set(owned))
    assert set(owned) <= {path.stem for path in ROOT.glob("plugins/modules/*.py")}


@pytest.mark.parametrize("host", NODES.values(), ids=NODES)
@pytest.mark.parametrize("component", COMPONENTS, ids=lambda one: one.name)
def test_a_components_files_lie_in_its_own_footprint_or_the_rosters(monkeypatch, component, host):
    monkeypatch.setattr(guard, "FOOTPRINTS", (component.footprint, ROSTER_FOOTPRINT))
    for entry in component.files(target_of(host, plan(host))):
        if entry.only is not None:
            guard.check_folder(entry.path)
        elif entry.block is not None:
            guard.check_block(entry.path)
        else:
            guard.check(entry.path)
        if entry.keep_copy:
            guard.check_block(entry.kept_copy().path)


@pytest.mark.parametrize("host", NODES.values(), ids=NODES)
def test_exactly_the_shared_files_that_are_rendered_are_written(host):
    made = plan(host)
    entries = [entry for component in COMPONENTS for entry in component.files(target_of(host, made))]
    assert {entry.path for entry in entries if isinstance(entry, SharedFile)} == set(made.shared_files)
