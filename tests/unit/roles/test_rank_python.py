"""The ranks' commands run here, in an environment as another node would give them."""

import os
import shutil
import subprocess
import sys

import pytest
from support.lab import ROOT

from roles.openmpi.files import rank_python

PREFIX = ["-c", "import sys; print(sys.prefix)"]


@pytest.fixture
def env(tmp_path, monkeypatch):
    """With an active venv."""
    (tmp_path / "same").mkdir()
    shutil.copyfile(ROOT / "roles/openmpi/files/same_python.sh", tmp_path / "same/python")
    (tmp_path / "same/python").chmod(0o755)
    monkeypatch.setattr(rank_python, "SAME_PYTHON", str(tmp_path / "same"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("venv", "other"):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / name], check=True)
    return {"PATH": f"{tmp_path}/venv/bin:/usr/bin:/bin"}


def rank(words, env):
    return subprocess.run(words[words.index("/bin/sh") :], env=env, capture_output=True, text=True)


def test_the_callers_python_runs_whatever_the_nodes_path_is(env, tmp_path):
    words = rank_python.with_same_python(["-np", "2", "python", *PREFIX], env, None)
    assert rank(words, {**env, "PATH": f"{tmp_path}/other/bin:/usr/bin"}).stdout == f"{tmp_path}/venv\n"


def test_one_that_is_missing_or_another_fails_and_names_the_node(env, tmp_path):
    words = rank_python.with_same_python(["python", *PREFIX], env, None)
    other = rank(words, {**env, "OMPI_RINGUP_PYTHON_IS": "2.7.18 in /venv"})
    shutil.rmtree(tmp_path / "venv")
    for done, status in ((other, 126), (rank(words, env), 127)):
        assert (done.returncode, done.stdout, done.stderr.partition(":")[0]) == (status, "", os.uname().nodename)


def test_a_script_that_activates_another_conda_environment_gets_that_one(env, tmp_path):
    env["CONDA_PREFIX"] = f"{tmp_path}/venv"
    words = rank_python.with_same_python(
        ["/bin/sh", "-c", f'CONDA_PREFIX={tmp_path}/other python "$@"', "-", *PREFIX], env, None
    )
    assert rank(words, env).stdout == f"{tmp_path}/other\n"


@pytest.mark.parametrize("flags", [["-x", "PATH=/mine"], ["--path", "/mine"]])
def test_the_users_own_path_wins(env, flags):
    assert rank_python.with_same_python([*flags, "python"], env, None) == [*flags, "python"]


def test_no_x_is_added_beside_a_list_of_variables(env, tmp_path):
    assert "-x" in rank_python.with_same_python(["python"], dict(env), None)
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text("mca_base_env_list = A\n")
    assert "-x" not in rank_python.with_same_python(["python"], env, None)
