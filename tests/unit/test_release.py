"""What users wrote against the release keeps working, and what the release stored is still read.

tests/released/record.py made the files in RELEASED with the release's own code. If a test here fails, mend today's
code, and leave those files alone.
"""

import json
import shutil
import tarfile

import pytest
import yaml
from released import interface
from support.lab import NAMES, ROOT
from support.surveys import node, plan

from plugins.module_utils._base import paths
from plugins.module_utils._base.codec import decode
from plugins.module_utils._launch.allreduce import Allreduce
from plugins.plugin_utils._components.bundle import archive, contents
from plugins.plugin_utils._report.folder import last_pass, set_aside
from plugins.plugin_utils._run.cache import Cache

RELEASED = ROOT / "tests/released/0.1.0"
PYTORCH = {"frameworks": ["pytorch"]}


def stored(name):
    return json.loads((RELEASED / name).read_text())


def todays_recipe():
    return plan(node(1, PYTORCH)).nodes["node1"].changes.horovod.frameworks[0].recipe


def contents_of(cache, checksums):
    return {name: cache.path(checksum).read_text() for name, checksum in checksums.items()}


@pytest.mark.parametrize("kind", stored("names.json"))
def test_no_released_name_is_gone(kind):
    released, today = stored("names.json")[kind], set(interface.KINDS[kind]())
    assert released
    assert [name for name in released if name not in today] == []


def test_a_released_report_goes_into_the_history_and_counts_as_the_earlier_pass(tmp_path):
    shutil.copy(RELEASED / "report.json", tmp_path)
    set_aside(tmp_path)
    kept = [path.read_bytes() for path in tmp_path.glob("history/*/report.json")]
    assert kept == [(RELEASED / "report.json").read_bytes()]
    sweeps = [decode(Allreduce, one) for one in last_pass(tmp_path, interface.HOSTS)]
    assert [(one.backend, one.rows[-1].busbw) for one in sweeps] == [
        (one["backend"], one["rows"][-1]["busbw"]) for one in stored("report.json")["allreduce"]
    ]


def test_a_released_tuning_file_reaches_nccl_conf():
    tuned = yaml.safe_load((RELEASED / "tuning-1.yml").read_text())["ringup_nccl_conf"]
    lines = plan(node(1, {"nccl_conf": tuned})).nodes["node1"].changes.nccl_conf.splitlines()
    assert set() < {f"{name}={value}" for name, value in tuned.items()} <= set(lines)


def test_a_released_roster_keeps_the_members_that_a_run_leaves_out():
    released = stored("roster.json")
    head = node(1, PYTORCH, roster=released, roster_digest=released["digest"])
    today = json.loads(plan(head, members=NAMES).shared_files[paths.ROSTER])
    assert today["network"] == released["network"]
    for now, then in zip(today["members"], released["members"], strict=True):
        assert {key: now[key] for key in then} == then


def test_a_released_environment_is_the_one_that_is_planned_today():
    """With another key, every cluster would download and compile again. A changed patch changes the key too."""
    recipe, installed = todays_recipe(), stored("frameworks.json")["environments"]["pytorch"]
    assert (recipe.key, recipe.environment(installed["pins"])) == (installed["recipe"], installed["path"])


def test_a_released_cache_serves_a_new_cluster_a_rebuilt_node_and_another_package(tmp_path):
    cache, recipe = Cache(str(shutil.copytree(RELEASED / "cache", tmp_path / "cache"))), todays_recipe()
    wheels = cache.find(recipe.key)
    assert sorted(name.partition("-")[0] for name in wheels) == ["horovod", "torch"]
    assert cache.find(recipe.key, stored("frameworks.json")["environments"]["pytorch"]["pins"]) == wheels
    compiled = {name: checksum for name, checksum in wheels.items() if name.startswith("horovod-")}
    assert cache.find(recipe.horovod_key(wheels)) == compiled


def test_a_released_bundle_opens_whole_and_is_enough_to_install(tmp_path):
    with tarfile.open(RELEASED / "bundle.tar") as packed:
        written = json.load(packed.extractfile("manifest.json"))
    cache, head = Cache(str(tmp_path)), node(1, PYTORCH)
    manifest = archive.read(RELEASED / "bundle.tar", cache)
    assert list(contents.mismatches(manifest, plan(head, bundled=manifest.packages), {"node1": head})) == []
    # Each stand-in file holds its own name.
    names = [*written["repository"], *(name for wheels in written["wheels"].values() for name in wheels)]
    unpacked = contents_of(cache, manifest.repository | cache.find(todays_recipe().key))
    assert unpacked == {name: name for name in names}
