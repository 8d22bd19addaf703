import pytest

from plugins.module_utils._base.commands import Outcome, run
from plugins.module_utils._checks.launch_trial.shells import Shell
from plugins.module_utils._components.frameworks.build import toolchain
from plugins.module_utils._components.module_files import mpi_lines
from plugins.module_utils._launch import mpi_prefix
from plugins.module_utils._survey import site_mpi
from plugins.module_utils._survey.facts import MpiInLogin
from plugins.module_utils._survey.mpi import mpi


def stand_in(prefix, built_for):
    """An ompi_info that, like the real one, reports the place of its build unless OPAL_PREFIX names another."""
    for folder in ("bin", "lib", "share/openmpi"):
        (prefix / folder).mkdir(parents=True)
    lines = "ompi:version:full:4.1.7\\npath:sysconfdir:$at/etc\\npath:prefix:$at\\n"
    for name in ("ompi_info", "mpirun"):
        (prefix / "bin" / name).write_text(f'#!/bin/sh\nat=${{OPAL_PREFIX:-{built_for}}}\nprintf "{lines}"\n')
        (prefix / "bin" / name).chmod(0o755)
    return str(prefix)


def test_a_moved_open_mpi_gets_its_prefix_and_its_companions(tmp_path):
    prefix, ucx = stand_in(tmp_path / "ompi", "/build-result/ompi"), tmp_path / "ucx/lib"
    ucx.mkdir(parents=True)
    (tmp_path / "hpcx-init.sh").touch()
    found = mpi(prefix)
    assert (found.sysconfdir, found.variables, found.companions) == (
        f"{prefix}/etc",
        {"OPAL_PREFIX": prefix},
        [str(ucx)],
    )
    assert f"LD_LIBRARY_PATH {prefix}/lib:{ucx}\nsetenv OPAL_PREFIX {prefix}\n" in mpi_lines(prefix)
    assert f";{ucx}" in toolchain(prefix)


def test_one_that_was_built_in_place_needs_neither(tmp_path, monkeypatch):
    monkeypatch.setenv("OPAL_PREFIX", "/another")
    prefix = stand_in(tmp_path / "ompi", tmp_path / "ompi")
    assert (mpi_prefix.variables(prefix), mpi_prefix.companions(prefix)) == ({}, [])


def test_its_libraries_come_before_those_of_a_profile():
    argv = mpi_prefix.with_libraries(["/a b", "/c"], ["printenv", "LD_LIBRARY_PATH"])
    assert run(argv, env={"LD_LIBRARY_PATH": "/theirs"}).stdout == "/a b:/c:/theirs\n"


def test_candidates_come_newest_first_and_need_an_mpirun_and_a_plain_name(tmp_path):
    old, new, _ = (stand_in(tmp_path / f"openmpi-{name}", "/") for name in ("4.1.9", "4.1.10", "5 $x"))
    (tmp_path / "openmpi-6").mkdir()
    assert site_mpi.prefixes([f"{tmp_path}/openmpi-*"]) == [new, old]


def package(name, *lines, status="install ok installed"):
    return "\n".join([f"Package: {name}", f"Status: {status}", "Version: 1", *lines])


# The relations are those of Azure's marker packages, and of UCX's own debian/control.
CONFLICT = "Conflicts: openmpi-bin, libopenmpi-dev, openmpi-common"
UCX = package("ucx", "Conflicts: libucx0 (<< 1.17.4ef9a09)")


@pytest.mark.parametrize(
    ("stanzas", "expected"),
    [
        ([package("hpcx-provides-openmpi", CONFLICT)], "hpcx-provides-openmpi"),
        ([package("hpcx-provides-openmpi", CONFLICT, status="deinstall ok config-files")], ""),
        ([package("other", "Conflicts: openmpi-bin (<< 1.6)")], ""),
        ([UCX], "ucx"),
        ([UCX, package("ucx-provides-libucx0", "Provides: libucx0 (= 1.17)")], ""),
        ([UCX, package("openmpi-bin")], ""),
    ],
)
def test_what_blocks_the_distributions(stanzas, expected):
    assert site_mpi.blocker("\n\n".join(stanzas)) == expected


def test_a_login_brings_in_what_comes_before_the_system():
    first, last = "/opt/amazon/openmpi", "/opt/openmpi-4"
    shell = Shell(Outcome(0, "", ""), True, "mpirun", f":{first}/lib", f"{first}/bin/:/usr/bin:{last}/bin")
    assert site_mpi.in_login(shell, [last, first]) == MpiInLogin(True, [first], [first])
