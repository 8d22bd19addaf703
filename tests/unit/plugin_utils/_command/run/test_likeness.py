import os
import socket
import sys

import pytest

from plugins.plugin_utils._command.rank import readiness
from plugins.plugin_utils._command.run.likeness import Subject, judge, subject_of

PATH = f"{os.path.dirname(sys.executable)}:/usr/bin:/bin"
SUBJECT = Subject("/work", "python", "python", ["a.py"], ["m.py"])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("a.py", "m.py", "pkg/__init__.py", "pkg/train.py", "data/x.py", "job", "log.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("#!/usr/bin/env python3\n")
    (tmp_path / "job").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("line", "interpreter", "scripts"),
    [
        ("true", None, []),
        ("python -u a.py --log log.txt", "python", ["a.py"]),
        ("env A=b python3 job", "python3", ["job"]),
        ("python -m pkg.train", "python", ["pkg/train.py"]),
        ("python absent.py", "python", ["absent.py"]),
        ("touch absent.py", None, []),
        ("./job", "python3", []),
    ],
)
def test_what_is_compared(folder, line, interpreter, scripts):
    assert subject_of(line.split(), PATH)[2:4] == (interpreter, scripts)


def test_a_real_interpreter_and_real_files_are_examined(folder):
    subject = subject_of(["python", "a.py"], PATH)
    assert subject.modules == ["m.py", "pkg/__init__.py", "pkg/train.py"]
    before = readiness.examine(subject._asdict(), {"PATH": PATH})
    assert before["interpreter"]["prefix"] == sys.prefix
    assert f"pytest-{pytest.__version__}" in before["interpreter"]["packages"]
    (folder / "a.py").write_text("#!/usr/bin/env python4\n")
    after = readiness.examine(subject._asdict(), {"PATH": PATH})
    faults, _ = judge(subject, {"a": before, "b": before, "c": after}, ["a", "b", "c"], "a")
    assert [fault.partition(" differs")[0] for fault in faults] == ["c: a.py"]


def found(program="/v/bin/python", script="1", module="1", **interpreter):
    python = {"version": "3.11.2", "prefix": "/v", "packages": ["torch-2.13.0"], **interpreter}
    return {
        "program": program,
        "program_content": None,
        "files": {"a.py": script, "m.py": module},
        "interpreter": python,
    }


@pytest.mark.parametrize(
    ("odd", "said"),
    [
        (found(program=None), "/v/bin/python is missing"),
        (found(version="3.12.3"), "python is Python 3.12.3 in /v, but on a it is 3.11.2"),
        (found(packages=["torch-2.7.1"]), "the environment /v has torch-2.7.1 and lacks torch-2.13.0"),
        (found(fault="No module named 'encodings'"), "python does not run"),
        (found(script=None), "a.py is missing"),
        ({"folder_fault": "No such file or directory"}, "the working folder /work cannot be entered"),
    ],
)
def test_only_the_odd_node_is_named(odd, said):
    faults, warnings = judge(SUBJECT, {"a": found(), "b": odd, "c": found()}, ["a", "b", "c"], "a")
    assert ([fault.startswith(f"b: {said}") for fault in faults], warnings) == ([True], [])


def test_a_node_that_only_launches_counts_if_it_has_the_script():
    workers = {"b": found(), "c": found()}
    assert judge(SUBJECT, {"a": found(script=None), **workers}, ["b", "c"], "a") == ([], [])
    assert judge(SUBJECT, {"a": found(script="2"), **workers}, ["b", "c"], "a")[0][0].startswith("b, c: a.py differs")


def test_workers_are_compared_although_the_launchers_own_python_is_broken():
    nodes = {"a": found(fault="it hangs"), "b": found(), "c": found(version="3.12.3")}
    assert judge(SUBJECT, nodes, ["b", "c"], "a")[0][0].startswith("c: python is Python 3.12.3 in /v, but on b")


def test_a_port_is_free_and_is_not_given_twice(monkeypatch):
    monkeypatch.setattr(os, "urandom", bytes)
    (first, claim), (second, other) = readiness.reserve_port(), readiness.reserve_port()
    with claim, other, socket.socket() as user:
        user.bind(("127.0.0.1", first))
    assert first != second
