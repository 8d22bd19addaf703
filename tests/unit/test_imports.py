"""The rules on who may import what, which docs/architecture.md explains."""

import ast
import functools
import os
import re
import shutil
import subprocess
import sys

import pytest
from support.lab import ROOT

from plugins.plugin_utils._components.job_tools import zipapp

MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.glob("plugins/**/*.py")}
NODE, CONTROLLER = "plugins.module_utils", "plugins.plugin_utils"
COMMAND = f"{CONTROLLER}._command"
# Checks, signatures, findings, and the command that is built from them.
SHARED = (f"{NODE}._checks", f"{CONTROLLER}._checks", f"{CONTROLLER}._diagnosis", COMMAND)


@functools.cache
def imports(name):
    found = set()
    for node in ast.walk(ast.parse(MODULES[name].read_text())):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = name.split(".")[: -node.level] if node.level else []
            base = ".".join([*package, *filter(None, [node.module])])
            found.update(full if (full := f"{base}.{alias.name}") in MODULES else base for alias in node.names)
    return found


def under(*packages):
    found = [name for name in MODULES if name.startswith(tuple(f"{one}." for one in packages))]
    assert found, packages
    return found


def reached_from(names):
    """Each module that they import, directly or not, with one of its importers."""
    importers, todo = dict.fromkeys(names), list(names)
    while todo:
        name = todo.pop()
        for imported in imports(name) - importers.keys():
            importers[imported] = name
            if imported in MODULES:
                todo.append(imported)
    return importers


def foreign(importers):
    return {
        name: importer
        for name, importer in importers.items()
        if name not in MODULES and name.partition(".")[0] not in sys.stdlib_module_names
    }


def test_node_code_needs_only_itself_and_the_standard_library():
    reached = reached_from(under(NODE))
    assert foreign(reached).keys() <= {"torch", "horovod.torch", "tensorflow", "horovod.tensorflow"}
    assert [name for name in reached if name.startswith(CONTROLLER)] == []


def test_checks_signatures_and_findings_import_nothing_of_ansible_and_no_library():
    # The ranks import their framework, inside the job.
    assert {
        importer for importer in foreign(reached_from(under(*SHARED))).values() if ".rank." not in importer
    } == set()


def test_they_need_neither_the_runs_store_nor_a_package_manager():
    banned = (f"{CONTROLLER}._run", f"{CONTROLLER}._ansible", f"{NODE}._platform")
    assert {name: by for name, by in reached_from(under(*SHARED)).items() if name.startswith(banned)} == {}


def test_on_the_controller_only_one_private_package_imports_ansible():
    importers = [name for name in under(CONTROLLER) if any(re.match(r"ansible\b", one) for one in imports(name))]
    assert importers
    assert [name for name in importers if not name.startswith(f"{CONTROLLER}._ansible.")] == []


def test_the_commands_archive_holds_just_what_it_imports():
    assert {MODULES[name] for name in reached_from(under(COMMAND)) if name in MODULES} == set(zipapp.sources())


def test_base_imports_no_other_package():
    reached = reached_from(under(f"{NODE}._base"))
    assert {name: by for name, by in reached.items() if name in MODULES and "._base." not in name} == {}


def test_shared_code_uses_nothing_newer_than_python_3_9():
    """vermin knows the version that brought each piece of syntax and each name of the standard library."""
    files = [MODULES[name] for name in reached_from(under(*SHARED, NODE)) if name in MODULES]
    command = [
        sys.executable,
        "-c",
        "import vermin; vermin.main()",
        "--target=3.9-",
        "--violations",
        "--no-tips",
        *files,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


ON_3_9 = """
import importlib, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
from plugins.module_utils._base.codec import decode
from plugins.plugin_utils._checks.observations import Failure, Observations
from plugins.plugin_utils._diagnosis.explain.causes import explain
from plugins.plugin_utils._diagnosis.explain.stream import text_chunks
from plugins.plugin_utils._diagnosis.precedence import diagnose
failure = decode(Failure, {"task": "t", "message": "m", "unreachable": True, "hosts": None})
print(diagnose(Observations(["a"], None, failures={"a": failure}))[0].id)
print(explain(text_chunks("Host key verification failed."))[0].id)
"""


def test_shared_code_runs_on_python_3_9():
    # pyenv offers the command even where it does not select that version.
    options = {"cwd": ROOT, "env": {**os.environ, "PYENV_VERSION": "3.9"}, "capture_output": True, "text": True}
    if not shutil.which("python3.9") or subprocess.run(["python3.9", "-V"], **options).returncode:
        pytest.skip("there is no python3.9")
    done = subprocess.run(["python3.9", "-B", "-c", ON_3_9, *under(*SHARED)], **options)
    assert done.stdout.split() == ["node-unreachable", "ssh-host-key"], done.stderr
