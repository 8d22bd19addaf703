"""Which processes count as jobs. They are real processes: a shell, started by a launcher's name."""

import shutil
import subprocess

import pytest

from plugins.module_utils._removal import jobs


@pytest.mark.parametrize(
    ("name", "is_job"),
    [
        ("mpirun", True),
        ("mpirun.openmpi", True),
        ("mpiexec", True),
        ("mpiexec.openmpi", True),
        ("orted", True),
        ("prterun", True),
        ("mpirun-notes", False),
    ],
)
def test_a_launcher_is_found_under_each_of_its_names(tmp_path, name, is_job):
    (tmp_path / name).symlink_to(shutil.which("sh"))
    command = [tmp_path / name, "-c", "echo started; read line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"started\n"
        found = jobs.running()
    assert (f"{name} (pid {process.pid})" in found) == is_job
