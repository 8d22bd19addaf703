import os
import socket

import pytest

from plugins.module_utils._base import job_user, paths
from plugins.module_utils._checks.job_view import displays
from plugins.module_utils._launch import mpirun
from plugins.module_utils._launch.model import Launch


@pytest.fixture
def port(monkeypatch):
    """A free port stands in for 6006."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        number = server.getsockname()[1]
        monkeypatch.setattr(displays, "DISPLAY_PORTS", [number])
        monkeypatch.setattr(displays, "_PATIENCE", 2)
        yield number


@pytest.mark.parametrize(
    ("script", "blamed"),
    [('[ "$HWLOC_COMPONENTS" = -gl ] || sleep 9', True), ("true", False), ("sleep 9", False)],
    ids=["hangs for the display", "does not hang", "hangs for another reason"],
)
def test_a_listener_is_blamed_only_for_a_hang_that_it_causes(tmp_path, port, script, blamed):
    stand_in = tmp_path / "mpirun"
    stand_in.write_text(f"#!/bin/sh\n{script}\n")
    stand_in.chmod(0o755)
    found = displays.blocking(str(stand_in))
    assert any(f"port {port} is held by" in one and f"(pid {os.getpid()})" in one for one in found) is blamed


def test_only_a_launch_without_our_launcher_goes_around_the_displays(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "LAUNCHER_STATE", str(tmp_path / "launcher.json"))
    monkeypatch.delenv("HWLOC_COMPONENTS", raising=False)
    launch, user = Launch([], "id", 1), job_user.lookup(None)
    variables = mpirun._in_place_of_launcher(launch, user)
    assert variables["HWLOC_COMPONENTS"] == "-gl"
    assert variables["PRTE_MCA_prte_launch_agent"] == "/usr/bin/env HWLOC_COMPONENTS=-gl prted"
    (tmp_path / "launcher.json").touch()
    assert mpirun._in_place_of_launcher(launch, user) == {}


def test_a_launch_agent_in_the_sites_file_stays(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/openmpi-mca-params.conf").write_text("orte_launch_agent = /sw/wrapper\n")
    launch = Launch([], "id", 1, mpirun=f"{tmp_path}/bin/mpirun")
    assert "OMPI_MCA_orte_launch_agent" not in mpirun._in_place_of_launcher(launch, job_user.lookup(None))
