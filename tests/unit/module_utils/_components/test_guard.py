import ast
import re

import pytest
from support import node_root
from support.lab import ROOT

from docs.generators.footprint_table import table
from plugins.module_utils._base import paths
from plugins.module_utils._base.errors import NodeError
from plugins.module_utils._components import config_files, guard
from plugins.module_utils._components.config_files import Entry
from plugins.module_utils._components.container import gpu_devices
from plugins.module_utils._components.footprints import FOOTPRINTS

NODE_CODE = ROOT / "plugins/module_utils"
WRITING_CALL = re.compile(
    r"files\.(write|write_state|remove)\(|os\.(unlink|remove|symlink|link|rename|replace)\(|shutil\.(rmtree|copy|move)"
    r"|\.write_(text|bytes)\(|\bopen\(.*, '[wax]b?'|also_allowed="
)
# The files and functions that may write without asking the guard, and why.
UNGUARDED = {
    "guard.py": "It is the guard.",
    "config_files.py": "apply checks every entry first.",
    "container/gpu_devices.py": "It is installed as a program, and imports nothing.",
    "ssh/homes.py:_write": "The site's sshd decides where authorized_keys is.",
    "health/stored.py:keep": "The command runs it, without the footprints, on two fixed paths.",
    "frameworks/build.py:_nccl_home": "A temporary folder.",
    "frameworks/build.py:compile_source": "A temporary folder.",
    "gpu/pins.py:supposing": "A temporary folder.",
    "gridengine/objects.py:ensure": "A temporary folder.",
    "debian/bootstrap.py:archive": "A temporary folder.",
    "debian/purge.py:unneeded": "A temporary folder.",
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    node_root.move_to(tmp_path, monkeypatch)
    return tmp_path


def test_no_component_goes_around_the_guard():
    unguarded = set()
    for package in (NODE_CODE / "_components", NODE_CODE / "_platform"):
        for path in package.rglob("*.py"):
            name = str(path.relative_to(package))
            functions = [one for one in ast.walk(ast.parse(path.read_text())) if isinstance(one, ast.FunctionDef)]
            for function in functions:
                code = ast.unparse(function)
                if name in UNGUARDED or (WRITING_CALL.search(code) and "guard.check" not in code):
                    unguarded.add(name if name in UNGUARDED else f"{name}:{function.name}")
    assert unguarded == set(UNGUARDED)


def test_every_footprint_is_listed():
    folders = [path.parent.name for path in NODE_CODE.glob("_components/*/footprint.py")]
    assert sorted(folders) == sorted(footprint.name for footprint in FOOTPRINTS)
    assert gpu_devices.CDI_SPEC == paths.CDI_SPEC


def test_every_path_that_a_role_names_is_in_a_footprint():
    texts = [path.read_text() for path in ROOT.glob("roles/*/*/*.yml")]
    named = {path for text in texts for path in re.findall(r"\b(?:path|dest): (/[\w./-]+)", text)}
    for path in named - {paths.NCCL_CONF}:
        guard.check(path)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/etc/other", {"content": "x"}),
        ("/etc/other", {"block": "x"}),
        ("/etc/other", {"link": "x"}),
        ("/etc/other", {"absent": True}),
        ("/etc", {"only": []}),
        ("/var/cache/ringup", {"only": []}),
        ("/var/cache/ringup/other", {"content": "x"}),
        ("/etc/hosts", {"content": "x"}),
        ("/etc/hosts", {"absent": True}),
        ("/etc/ringup/../other", {"content": "x"}),
        ("/etc/ringup-other/file", {"content": "x"}),
    ],
)
def test_a_path_in_no_footprint_is_refused_before_anything_is_written(root, path, fields):
    with pytest.raises(NodeError, match="no component's footprint"):
        config_files.apply([Entry(paths.ROSTER, content="x"), Entry(f"{root}{path}", **fields)], check_mode=False)
    assert list(root.iterdir()) == []


def test_a_direct_write_is_refused_too(root):
    for attempt in (
        lambda path: guard.write(path, ""),
        lambda path: guard.write_state(path, 1),
        guard.remove,
        guard.remove_tree,
    ):
        with pytest.raises(NodeError, match="no component's footprint"):
            attempt(f"{root}/etc/other")


def test_paths_that_depend_on_the_site_are_allowed(root):
    blocks = ["site/etc/openmpi-mca-params.conf", "site/etc/prte-mca-params.conf", "sge/cell/common/sge_request"]
    entries = [Entry(f"{root}/{name}", block="x") for name in blocks]
    entries += [Entry(f"{root}/sge/cell/common/ringup-jsv", content="x"), Entry(f"{root}/home/keys", block="x")]
    assert len(config_files.apply(entries, check_mode=False, also_allowed=[f"{root}/home/keys"])) == 5


def test_a_diff_names_a_program_and_shows_a_setting(root):
    entries = [Entry(paths.END_JOB, content="code", program=True), Entry(paths.LIMITS, content="setting")]
    program, setting = config_files.result(config_files.apply(entries, check_mode=False), diff=True)["diff"]
    assert (program, setting["after"]) == ({"prepared": f"write {paths.END_JOB}\n"}, "setting")
    (change,) = config_files.apply([Entry(paths.END_JOB, absent=True, program=True)], check_mode=False)
    assert change.as_diff() == {"prepared": f"delete {paths.END_JOB}\n"}


def test_the_manuals_table_has_a_row_for_each_group():
    assert f"| `{paths.LIMITS}` | Job users' limits |" in table().splitlines()
    assert len(table().splitlines()) == 2 + sum(len(footprint.groups) for footprint in FOOTPRINTS)
