"""The tests build on each other, in order."""

import dataclasses
import re

import pytest
from support.lab import NAMES

from plugins.plugin_utils._components.bundle import archive
from plugins.plugin_utils._run.cache import Cache


@pytest.fixture(scope="module")
def bundle(lab, cache):
    path = lab.folder / "bundle.tar"
    print(
        lab.play("bundle", ringup_hosts="node4", ringup_bundle=str(path), ringup_cache_dir=str(cache))
        .ended()
        .output[-900:]
    )
    return path


@pytest.fixture(scope="module")
def site(lab, bundle):
    """With a cache of its own, as on another controller."""
    given = {"ringup_hosts": ",".join(NAMES), "ringup_bundle": str(bundle), "ringup_cache_dir": "far-cache"}
    with lab.cut_off():
        yield lambda *arguments, **variables: lab.play("site", *arguments, **{**given, **variables})


def test_an_unfit_bundle_is_refused_before_any_change(lab, bundle, site):
    before, other, cache = lab.node1.snapshot(), lab.folder / "other.tar", Cache(str(lab.folder / "scratch"))
    data = bytearray(bundle.read_bytes())
    data[len(data) // 2] ^= 1
    other.write_bytes(data)
    assert "damaged" in site(ringup_bundle=str(other)).failed(("bundle", [])).output
    archive.write(other, dataclasses.replace(archive.read(bundle, cache), platform=["Debian", "13", "aarch64"]), cache)
    assert "is for Debian 13 aarch64" in site(ringup_bundle=str(other)).failed(("bundle", NAMES)).output
    assert "lacks pytorch with these packages" in site(ringup_pip_packages="scipy").failed(("bundle", NAMES)).output
    assert lab.node1.snapshot() == before


def test_a_full_disk_is_named_and_the_files_leave_the_controller_once(lab, site):
    mount = "mkdir -p /var/cache/ringup; mount -t tmpfs -o size=20m small /var/cache/ringup"
    with lab.node3.broken(mount, "umount /var/cache/ringup"):
        played = site(ringup_frameworks=[]).failed(("disk-full", ["node3"]))
        assert lab.node3.sh("find /var/cache/ringup -type f") == ""
    assert re.findall(r"(\w+): sending \d+ MiB from the controller", played.output) == ["node1"]


def test_nodes_with_no_way_out_end_in_training(lab, site):
    assert lab.node1.attempt("apt-get update --error-on=any -o Acquire::Retries=0").rc != 0
    played = site().trained()
    print(played.seconds, re.findall(r".*(?:sending|more nodes).*", played.output))
    assert [(node.host.exists("cmake"), node.host.exists("mpicc")) for node in lab.nodes] == [(False, True)] * 3
    assert "2 more nodes got" in played.output
    lab.assert_nothing_left()


def test_a_second_run_changes_nothing(site):
    assert set(site().trained().changed.values()) == {0}


def test_without_the_variable_the_nodes_own_sources_count_again(lab, site):
    site(ringup_bundle=None).trained()
    assert not lab.node2.host.file("/var/cache/ringup/bundle").exists
