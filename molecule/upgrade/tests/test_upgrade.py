"""The tests build on each other, in order. They use the controller's usual cache, so a second run compiles nothing."""

import re
import subprocess
import threading

import pytest
from support.lab import ranks_said

PREFIX = "python -c 'import sys, horovod.torch; print(sys.prefix)'"


@pytest.fixture(scope="module")
def site(lab):
    def play(*arguments, **variables):
        return lab.play("site", *arguments, ringup_hosts="node1,node2", ringup_example_data=False, **variables)

    play().passed()
    return play


@pytest.fixture
def _old_environment_stays(lab, site):
    before = [node.sh(PREFIX) for node in lab.nodes[:2]]
    yield
    assert [node.sh(PREFIX) for node in lab.nodes[:2]] == before


@pytest.mark.usefixtures("_old_environment_stays")
def test_a_version_that_cannot_be_had(site):
    played = site("--tags=horovod", ringup_pip_packages="numpy==0.0.1").failed(("horovod-build", ["node1"]))
    assert "pip cannot get the packages" in played.output


@pytest.mark.usefixtures("_old_environment_stays")
def test_a_failed_compile_shows_the_first_error(lab, site, tmp_path):
    header = lab.node1.sh("echo /usr/include/c++/*/queue")
    with lab.node1.broken(f"sed -i.good '1i #error no queue today' {header}", f"mv {header}.good {header}"):
        played = site("--tags=horovod", ringup_pip_packages=["six"], ringup_cache_dir=str(tmp_path))
    assert (
        "error: #error no queue today"
        in played.failed(("horovod-build", ["node1"])).finding("horovod-build")["evidence"]
    )


@pytest.mark.usefixtures("_old_environment_stays")
def test_an_install_that_is_killed_on_one_node_switches_none(lab, site):
    kill = "timeout 600 sh -c 'until pkill -KILL -f \"pip.*[f]orce-reinstall\"; do sleep 0.5; done'"
    threading.Thread(
        target=subprocess.run, args=(["podman", "exec", lab.node2.container, "sh", "-c", kill],), daemon=True
    ).start()
    site("--tags=horovod", ringup_spark=True).failed(("task-failed", ["node2"]))


def test_the_next_run_finishes_it_without_compiling(lab, site):
    before = lab.node2.sh(PREFIX)
    assert "compile," not in site(ringup_spark=True).passed().output
    assert lab.node1.sh(PREFIX) == lab.node2.sh(PREFIX) == lab.node1.sh("echo /opt/ringup/envs/*") != before


def test_the_parquet_example_runs_under_spark_on_a_folder_that_spark_wrote(lab):
    output = lab.node1.sh("python /opt/ringup/examples/parquet_train.py /tmp/spark-rows --spark 2 --write-sample 10000")
    found = [re.search(r"id sum (\d+), weights (\w+)", line).groups() for line in set(ranks_said(output))]
    assert (len(found), sum(int(ids) for ids, _ in found), len({weights for _, weights in found})) == (
        2,
        sum(range(10000)),
        1,
    )
    assert lab.node1.host.file("/tmp/spark-rows/_SUCCESS").exists
