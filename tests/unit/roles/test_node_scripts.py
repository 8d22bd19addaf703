import json

import pytest

from roles.openmpi.files import launcher
from roles.openmpi.files.launcher import job_environment, real_mpirun
from roles.openmpi.files.rank_python import program_at
from roles.ssh.files.ssh_is_for_job import is_ansible, names_a_port

SETTINGS = {"environment": {"HOSTFILE": "ours"}, "libdir": None, "folders": ["/ours"]}


@pytest.mark.parametrize(
    ("env", "expected"), [({}, "ours"), ({"HOSTFILE": "mine"}, "mine"), ({"SLURM_JOB_ID": "1"}, None)]
)
def test_the_hostfile_yields_to_the_user_and_to_a_scheduler(env, expected):
    assert job_environment(SETTINGS, env, 1000).get("HOSTFILE") == expected


@pytest.mark.parametrize(
    ("line", "at"), [("sh", 0), ("-np 2 --map-by env -H test sh", 6), ("-x A echo sh", 2), ("--version", 1)]
)
def test_the_program_is_told_from_flags_and_from_its_own_arguments(line, at):
    assert program_at(line.split(), "/usr/bin:/bin") == at


@pytest.mark.parametrize(
    ("line", "named"),
    [("node2", False), ("-p 22 node2", True), ("node2 -oPort=22", True), ("-x node2 mkdir -p a", False)],
)
def test_a_port_on_the_command_line_is_seen(line, named):
    assert names_a_port(line.split()) is named


@pytest.mark.parametrize(
    ("line", "ansible"),
    [("python3 /usr/bin/ansible-playbook x", True), ("python3 -m ansible x", True), ("mpirun python3 x", False)],
)
def test_ansible_is_told_from_a_job(line, ansible):
    assert is_ansible(line.split()) is ansible


@pytest.mark.parametrize(
    ("env", "expected"), [({}, "-gl"), ({"SLURM_JOB_ID": "1"}, "-gl"), ({"HWLOC_COMPONENTS": "-opencl"}, "-opencl")]
)
def test_hwloc_is_kept_off_the_displays_unless_the_user_decides(env, expected):
    assert job_environment(SETTINGS, env, 1000)["HWLOC_COMPONENTS"] == expected


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({}, "/usr/bin/env HWLOC_COMPONENTS=-gl orted"),
        ({"HWLOC_COMPONENTS": "-gl,-opencl"}, "/usr/bin/env HWLOC_COMPONENTS=-gl,-opencl orted"),
        ({"HWLOC_COMPONENTS": "a; b"}, "/usr/bin/env orted"),
        ({"AGENT": "mine"}, "mine"),
        ({"PE_HOSTFILE": "/f"}, None),
    ],
)
def test_remote_daemons_get_the_variable_through_their_command(env, expected):
    assert job_environment({**SETTINGS, "daemons": {"AGENT": "orted"}}, env, 1000).get("AGENT") == expected


def test_with_slurm_any_user_gets_the_launcher_but_not_the_hostfile(tmp_path, monkeypatch):
    variables = {"OMPI_MCA_orte_default_hostfile": "/h", "GLOO_SOCKET_IFNAME": "eth0"}
    stored = {"users": ["someone-else"], "hostfile": "/h", "environment": variables}
    monkeypatch.setattr(launcher, "SETTINGS", str(tmp_path / "launcher.json"))
    (tmp_path / "launcher.json").write_text(json.dumps(stored))
    assert launcher._job_settings() is None
    (tmp_path / "launcher.json").write_text(json.dumps({**stored, "for_everyone": True}))
    found = launcher._job_settings()
    assert (found["hostfile"], found["environment"]) == (None, {"GLOO_SOCKET_IFNAME": "eth0"})


def test_the_alternative_is_passed_over_and_a_users_own_mpirun_is_not(tmp_path):
    alternative, open_mpi = f"{tmp_path}/mpirun", tmp_path / "mpirun.openmpi"
    assert real_mpirun("mpirun", alternative, str(tmp_path)) == alternative
    open_mpi.touch()
    assert real_mpirun("mpirun", alternative, str(tmp_path)) == str(open_mpi)
    assert real_mpirun("mpirun", None, str(tmp_path)) == str(open_mpi)
    assert real_mpirun("mpirun", "/usr/local/bin/mpirun", str(tmp_path)) == "/usr/local/bin/mpirun"
