"""Real environments, with small packages that are written by hand."""

import shutil
import subprocess
import sys
import sysconfig

import pytest

from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components.frameworks import contents, verification
from plugins.module_utils._components.frameworks.recipe import Recipe


@pytest.fixture
def venv(tmp_path):
    """It borrows this environment's pip, and has a stand-in for torch."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (site_of(tmp_path) / "pip").symlink_to(f"{sysconfig.get_path('purelib')}/pip")
    add(tmp_path, "torch", {"torch/__init__.py": ""})
    return tmp_path


def site_of(venv):
    return next(venv.glob("lib/python*/site-packages"))


def add(venv, name, files, requires=""):
    info = f"{name}-1.0.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n" + (requires and f"Requires-Dist: {requires}\n")
    files = {**files, f"{info}/METADATA": metadata, f"{info}/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n"}
    for path, text in {**files, f"{info}/RECORD": "".join(f'"{path}",,\n' for path in files)}.items():
        (site_of(venv) / path).parent.mkdir(exist_ok=True)
        (site_of(venv) / path).write_text(text)


def verify(venv, *packages, alone=()):
    verification.verify(Recipe("pytorch", [], list(packages), None, {"cuda": ""}, alone=list(alone)), str(venv))


@pytest.mark.parametrize(
    ("files", "requires", "said"),
    [
        ({"a_b/__init__.py": ""}, "torch>=2", "pip check says: a.b 1.0 has requirement torch>=2"),
        ({"a_b/__init__.py": "raise RuntimeError('no nms')"}, "", "`import a_b` fails: RuntimeError: no nms"),
        ({"other.py": "import absent"}, "", "`import other` fails: ModuleNotFoundError"),
        ({"a_b.py": "import os; os.abort()"}, "", "`import a_b` fails: it ends with -6"),
    ],
)
def test_a_broken_package_is_named(venv, files, requires, said):
    add(venv, "a_b", files, requires)
    with pytest.raises(NodeError, match=said):
        verify(venv, "A.B[extra] >=1")


def test_a_pip_check_that_is_killed_is_no_pass(venv):
    (site_of(venv) / "pip").unlink()
    (site_of(venv) / "pip.py").write_text("import os; os.kill(os.getpid(), 9)")
    with pytest.raises(NodeError, match="pip check did not finish"):
        verify(venv)


def test_what_is_no_fault_of_the_environment_passes(venv, capfd):
    add(venv, "stray", {"real/__init__.py": "", "tests/__init__.py": "import absent", "setup.py": "exit(1)"})
    add(venv, "gpu", {"gpu.py": "raise ImportError('libcuda.so.1: cannot open shared object file')"})
    add(venv, "tf_keras", {"tf_keras.py": ""}, "tensorflow")
    verify(venv, "stray", "gpu", "absent; python_version < '3'", "./a.whl", alone=["tf-keras==1.*"])
    assert "can be imported" in capfd.readouterr().out


def test_a_package_that_is_gone_changed_or_short_of_a_file_is_found(venv):
    for name in ("gone", "short", "Whole_One"):
        add(venv, name, {f"{name}/a,b.py": "", f"{name}/c.pyc": ""})
    state = {"path": str(venv), "pins": ["gone==1.0", "short==1.0", "torch==2.0", "whole_one==1.0"], "horovod": False}
    shutil.rmtree(site_of(venv) / "gone-1.0.dist-info")
    (site_of(venv) / "short/a,b.py").unlink()
    (site_of(venv) / "Whole_One/c.pyc").unlink()
    assert contents.damaged(state) == ["gone", "short", "torch"]
    assert contents.damaged({"path": str(venv), "pins": []}) == ["horovod"]


def test_no_program_hides_one_of_ours(venv):
    for name in ("torchrun", "mpirun", "horovodrun", "ringup", "pip3.11", "pipx"):
        (venv / "bin" / name).touch(0o755)
    assert contents.programs(str(venv)) == ["pipx", "torchrun"]
