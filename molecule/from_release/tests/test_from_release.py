"""The release provisions the nodes, and today's code takes over. The tests build on each other, in order."""

import json
import re
import shutil
from dataclasses import dataclass

import pytest
from support.jobs import DDP, assert_one_world
from support.lab import NAMES, ranks_said
from support.release import ReleasedLab, unpack

MEMBERS = {"ringup_hosts": ",".join(NAMES)}
# Only sweeps that reach this size are compared with an earlier pass. The inventory keeps the others below it.
COMPARED_BYTES = 16 * 2**20
TRAIN = "python /opt/ringup/examples/parquet_train.py /tmp/rows"
PREFIX = "python -c 'import sys; print(sys.prefix)'"
KEYS = """
set -e; cd /etc/ringup/ssh
stat -c '%n %i %y %U %a' host_key host_key.pub keys/alice.key keys/alice.key.pub
sha256sum host_key host_key.pub keys/alice.key keys/alice.key.pub
"""
# As two digests, since an environment has tens of thousands of files. Python may add bytecode at any time.
ENVIRONMENTS = r"""
set -e -o pipefail; cd /opt/ringup/envs; ls -d pytorch-*
find . -name __pycache__ -prune -o ! -type d -printf '%p %i %T@ %l\n' | sort | sha256sum
find . -name __pycache__ -prune -o -type f -exec sha256sum {} + | sort | sha256sum
"""


@dataclass
class Released:
    """What the release's `site` found and left. Each list has an entry for each node."""

    bare_packages: list
    keys: list
    environments: list
    prefix: str
    reports: dict


def on_each(lab, script):
    return [node.sh(script) for node in lab.nodes]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def assert_nothing_was_built(lab, played):
    assert re.findall(r".*pytorch, (?:download|compile),.*", played.output) == []
    assert [node.name for node in lab.nodes if node.host.exists("cmake")] == []


@pytest.fixture(scope="module")
def release(lab, tmp_path_factory):
    return ReleasedLab(lab.folder, unpack(tmp_path_factory.mktemp("release")))


@pytest.fixture(scope="module")
def bundle(release, cache):
    path = release.folder / "bundle.tar"
    release.play("bundle", ringup_hosts="node4", ringup_bundle=str(path), ringup_cache_dir=str(cache)).ended()
    return path


@pytest.fixture(scope="module")
def released_cache(release, bundle):
    """Only the release has written to it. The cache that RINGUP_TEST_CACHE names may hold lists of today's code."""
    path = release.folder / "released-cache"
    release.fill_cache(path, bundle)
    return str(path)


@pytest.fixture(scope="module")
def released(lab, release, released_cache):
    bare_packages = [node.packages() for node in lab.nodes]
    played = release.play("site", ringup_cache_dir=released_cache, ringup_max_bytes=COMPARED_BYTES, **MEMBERS)
    played.trained(backends=("mpi", "horovod-pytorch"))
    return Released(
        bare_packages=bare_packages,
        keys=on_each(lab, KEYS),
        environments=on_each(lab, ENVIRONMENTS),
        prefix=lab.node2.sh(PREFIX, "alice"),
        reports=files_in(lab.folder / "report"),
    )


@pytest.fixture(scope="module")
def today(lab, released, released_cache):
    """Runs one of today's playbooks, once the release has provisioned the nodes."""

    def play(playbook, **variables):
        return lab.play(playbook, **{"ringup_cache_dir": released_cache, **MEMBERS, **variables})

    return play


def test_site_keeps_the_keys_and_the_environment(lab, released, today):
    played = today("site", keep_reports=True).trained()
    assert_nothing_was_built(lab, played)
    assert on_each(lab, KEYS) == released.keys
    assert on_each(lab, ENVIRONMENTS) == released.environments


def test_the_releases_report_is_kept_in_the_history(lab, released):
    assert released.reports in [files_in(folder) for folder in lab.folder.glob("report/history/*")]


@pytest.mark.parametrize("launcher", ["horovodrun -np 3", "mpirun"])
def test_the_job_user_still_trains(lab, released, launcher):
    assert lab.node2.sh(PREFIX, "alice") == released.prefix
    for node in lab.nodes:
        node.sh(f"test -e /tmp/rows || {TRAIN} --write-sample 10000", "alice")
    lines = ranks_said(lab.node1.sh(f"{launcher} {TRAIN}", "alice"))
    rows, weights = zip(*(re.search(r"(\d+) rows, .* weights (\w+)", line).groups() for line in lines), strict=True)
    assert (len(rows), sum(map(int, rows)), len(set(weights))) == (3, 10000, 1)
    assert sorted(lab.node3.sh("mpiexec hostname", "alice").split()) == NAMES


def test_the_releases_environment_serves_the_command(lab, released):
    assert_one_world(lab.node1.sh(f"ringup run --per-node torchrun {DDP}", "alice"))


def test_a_second_site_changes_nothing(today):
    assert set(today("site").trained().changed.values()) == {0}


def test_the_doctor_finds_nothing_wrong(today):
    today("doctor").trained()


def test_the_releases_report_counts_as_the_earlier_pass(lab, released, today):
    """Its figures are raised to what no lab reaches, so a run that reads them must see a fall."""
    report = json.loads(released.reports["report.json"])
    largest = report["allreduce"][0]["rows"][-1]
    assert largest["bytes"] == COMPARED_BYTES
    largest["busbw"] = 987.0
    shutil.rmtree(lab.folder / "report")
    (lab.folder / "report").mkdir()
    lab.file("report/report.json", report)
    played = today("run_smoke", keep_reports=True, ringup_max_bytes=COMPARED_BYTES).ended()
    assert played.found("warning") == [("bandwidth-fall", [])], played.output
    assert "987" in played.finding("bandwidth-fall")["evidence"]


def test_a_lost_environment_comes_back_from_the_releases_cache(lab, released, today):
    lab.node2.sh("rm -rf /opt/ringup/envs/* /var/cache/ringup")
    with lab.cut_off():
        played = today("site").trained()
    assert_nothing_was_built(lab, played)
    assert lab.node2.sh(PREFIX, "alice") == released.prefix
    assert [node.sh(ENVIRONMENTS) for node in (lab.node1, lab.node3)] == released.environments[::2]
    assert on_each(lab, KEYS) == released.keys


def test_remove_leaves_nothing(lab, released):
    lab.assert_remove_leaves_no_trace(**MEMBERS)
    assert [node.packages() for node in lab.nodes] == released.bare_packages
    assert on_each(lab, "ss -Hltn 'sport = 12345'") == [""] * 3
    lab.assert_nothing_left()


def test_the_releases_bundle_provisions_nodes_with_no_way_out(lab, released, bundle, today):
    assert [node.name for node in lab.nodes if node.host.exists("mpirun")] == []
    with lab.cut_off():
        assert lab.node1.attempt("apt-get update --error-on=any -o Acquire::Retries=0").rc != 0
        # With an empty cache, as on another controller.
        played = today("site", ringup_bundle=str(bundle), ringup_cache_dir="far-cache").trained()
    assert_nothing_was_built(lab, played)
    assert lab.node2.sh(PREFIX, "alice") == released.prefix
    assert "The bundle lacks rsync, g++" in played.finding("bundle")["evidence"]
    assert_one_world(lab.node1.sh(f"ringup run python {DDP}", "alice"))
