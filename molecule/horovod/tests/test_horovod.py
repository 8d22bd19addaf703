"""The tests build on each other, in order."""

import json
import re
import subprocess
import threading

import pytest
from support.jobs import DDP, User, assert_one_world
from support.lab import NAMES, address, podman, ranks_said

EXAMPLES = "/opt/ringup/examples"
WHERE = """
import json, os, socket, subprocess, torch, horovod.torch as hvd
hvd.init()
hvd.allreduce(torch.ones(100000))
sockets = subprocess.check_output(["ss", "-Htnp"], text=True).splitlines()
peers = {line.split()[4].rpartition(":")[0] for line in sockets if f"pid={os.getpid()}," in line} - {"127.0.0.1"}
names = [os.environ.get(name) for name in ("NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME")]
print(f"rank {hvd.rank()}:", json.dumps([socket.gethostname(), sorted(peers), *names]), flush=True)
hvd.barrier()
"""
THROTTLE = """
import contextlib, glob, os, signal, time
while True:
    time.sleep(0.2)
    for maps in glob.glob("/proc/[0-9]*/maps"):
        with contextlib.suppress(OSError):
            # Only once Horovod is loaded, or the imports would take minutes.
            throttled = "mpi_lib_v2" in open(maps).read()
            while throttled:
                for sent, seconds in ((signal.SIGSTOP, 0.012), (signal.SIGCONT, 0.003)):
                    os.kill(int(maps.split("/")[2]), sent)
                    time.sleep(seconds)
"""


@pytest.fixture(scope="module")
def site(lab, cache):
    return lambda *arguments, **variables: lab.play("site", *arguments, ringup_cache_dir=str(cache), **variables)


@pytest.mark.slow
def test_check_mode_on_untouched_hosts(lab, site):
    before = lab.node1.snapshot()
    played = site("--check", "--diff")
    assert (played.status, lab.node1.snapshot()) == (0, before), played.output
    assert "build torch==2.13.0+cpu with Horovod" in played.output


def test_one_node_compiles_although_its_connection_drops(lab, site, cache):
    if list(cache.glob("lists/*")):
        site().passed()
        pytest.skip("The cache was not empty.")
    drop = "timeout 900 sh -c 'until pgrep -x cc1plus; do sleep 1; done'; "
    # Several times, since a drop between two calls goes unnoticed.
    drop += "for n in 1 2 3; do sleep 13; pkill -KILL -u admin -x sshd; done"
    threading.Thread(
        target=subprocess.run, args=(["podman", "exec", lab.node1.container, "sh", "-c", drop],), daemon=True
    ).start()
    played = site()
    lab.node1.connect()
    trained = played.passed().report["allreduce"][1]
    assert (trained["backend"], trained["hosts"], len(trained["weights"])) == ("horovod-pytorch", NAMES, 16)
    assert "the connection dropped" in played.output
    assert ("2 more nodes got" in played.output, "from the controller" in played.output) == (True, False)
    progress = re.findall(r"node1: pytorch, \d+ s: (.*)", played.output)
    assert any(re.match(r"compiling Horovod: \[ *\d+%\]", line) for line in progress), progress
    assert [node.host.exists("cmake") for node in lab.nodes] == [True, False, False]


@pytest.mark.slow
def test_a_second_run_changes_nothing_visits_a_worker_few_times_and_prints_little(lab, cache):
    played, visits = lab.visits("site", ringup_cache_dir=str(cache))
    assert set(played.passed().changed.values()) == {0}
    assert 0 < visits["node2"] == visits["node3"] <= 3
    assert len(played.output.splitlines()) <= 120


def test_all_nodes_have_the_same_path_and_versions(lab):
    assert len({node.sh("python -c 'import sys; print(sys.prefix)'; python -m pip freeze") for node in lab.nodes}) == 1
    assert not lab.node1.attempt("command -v python", user="admin").stdout


@pytest.mark.slow
def test_the_doctor_sees_a_package_that_differs(lab):
    info = lab.node2.sh("echo /opt/ringup/envs/pytorch-*/lib/python*/site-packages/numpy-*.dist-info/METADATA")
    with lab.node2.broken(f"sed -i.good 's/^Version: .*/Version: 1.0/' {info}", f"mv {info}.good {info}"):
        played = lab.play("doctor").ended()
    assert played.found("warning") == [("python-env-differs", ["node2"])], played.output
    assert played.report["nodes"]["node1"]["versions"]["horovod"] == "0.28.1"


@pytest.mark.parametrize("launcher", ["horovodrun -np 3", "mpirun"])
def test_a_plain_launch_takes_every_host_and_only_the_cluster_network(lab, launcher):
    for node in lab.nodes:
        node.write("/tmp/where.py", WHERE)
    # Without a login, so that no profile helps.
    output = podman("exec", lab.node1.container, *launcher.split(), "python", "/tmp/where.py")
    hosts, peers, nccl, gloo = zip(*(json.loads(line.partition(": ")[2]) for line in ranks_said(output)), strict=True)
    assert list(hosts) == NAMES
    assert {peer for some in peers for peer in some} == {address(name) for name in NAMES}
    assert (nccl, gloo) == ((None,) * 3, ("eth1", "eth1", "fabric0"))


def test_ddp_through_ringup_run_and_through_torchrun(lab):
    assert_one_world(lab.node2.sh(f"ringup run python {DDP}"), ["node2", "node1", "node3"])
    assert_one_world(lab.node1.sh(f"ringup run --per-node torchrun {DDP}"))


def test_ringup_run_serves_horovod_too(lab):
    size = "import horovod.torch as hvd; hvd.init(); print(hvd.size())"
    assert sorted(lab.node1.sh(f"ringup run python -c '{size}'").splitlines()) == [f"[rank {n}] 3" for n in range(3)]


@pytest.mark.parametrize("signal", ["TERM", pytest.param("KILL", marks=pytest.mark.slow)])
def test_horovodruns_job_is_listed_and_ends_with_it(lab, signal):
    root = User(lab, "root")
    pid = root.start("horovodrun -np 3 python -uc 'import time; print(1234); time.sleep(300)'", ":1234")
    assert [(one["launcher"], one["nodes"]) for one in root.ps()["jobs"]] == [("horovodrun", dict.fromkeys(NAMES, 1))]
    root.sh(f"kill -{signal} {pid}")
    for node in lab.nodes:
        node.wait_for("! pgrep -f 'time[.]sleep'", 15)
    lab.assert_nothing_left()


def test_horovodrun_says_that_it_has_no_gloo(lab):
    done = lab.node1.attempt("horovodrun -np 3 --gloo python -V")
    assert (done.rc, "this build of Horovod has none" in done.stderr, "install" in done.stderr) == (1, True, False)
    assert lab.node1.sh("horovodrun -np 1 echo --gloo").endswith(":--gloo")


@pytest.mark.slow
def test_horovodrun_does_not_mix_a_venv_with_other_interpreters(lab):
    active = "python3 -m venv --without-pip /tmp/venv; . /tmp/venv/bin/activate; horovodrun -np 3"
    prefix = "-c 'import sys; print(sys.prefix)'"
    assert len({line.partition(":")[2] for line in lab.node1.sh(f"{active} python {prefix}").splitlines()}) == 1
    done = lab.node1.attempt(f"{active} python3 {prefix}")
    assert (done.rc != 0, "/tmp/venv/bin/python3 is missing" in done.stderr) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 3])
def test_fashion_mnist(lab, ranks):
    output = lab.node1.sh(f"horovodrun -np {ranks} python {EXAMPLES}/fashion_mnist.py")
    print(output)
    assert float(re.search(rf"test accuracy (\S+) with {ranks} ranks", output)[1]) >= 0.85


@pytest.mark.slow
def test_parquet_rows_are_read_once_and_the_ranks_keep_step(lab):
    for node in lab.nodes:
        node.sh(f"python {EXAMPLES}/parquet_train.py /tmp/rows --write-sample 10000; touch /tmp/rows/_SUCCESS")
    lines = ranks_said(lab.node1.sh(f"mpirun python {EXAMPLES}/parquet_train.py /tmp/rows"))
    found = [re.search(r"(\d+) rows, (\d+) steps, id sum (\d+), weights (\w+)", line).groups() for line in lines]
    rows, steps, sums, weights = zip(*found, strict=True)
    assert (len(rows), sum(map(int, rows)), sum(map(int, sums))) == (3, 10000, sum(range(10000)))
    assert len(set(steps)) == len(set(weights)) == 1


def test_ranks_whose_weights_differ_fail_the_smoke_test(lab):
    """On one node, every step of the optimizer also nudges a weight, as a faulty device would."""
    sgd = lab.node3.sh("echo /opt/ringup/envs/pytorch-*/lib/python*/site-packages/torch/optim/sgd.py")
    nudge = "_good = sgd\\ndef sgd(params, *a, **k):\\n    _good(params, *a, **k)\\n    params[0].data += 1e-6\\n"
    with lab.node3.broken(f"cp -p {sgd} /tmp/sgd.py; printf '{nudge}' >> {sgd}", f"mv /tmp/sgd.py {sgd}"):
        played = lab.play("run_smoke").failed(("wrong-result", ["node3"]))
    assert "weights differ" in played.output


@pytest.mark.slow
def test_the_benchmark_names_the_rank_that_holds_the_others_back(lab):
    """On node3, each rank is stopped for most of the time, as by a device that throttles."""
    lab.node3.write("/tmp/throttle.py", THROTTLE)
    with lab.node3.broken("systemd-run --unit throttle python3 /tmp/throttle.py", "systemctl stop throttle"):
        played = lab.play("benchmark", ringup_benchmark_max_bytes=2**16, ringup_timeout=300)
    print(played.output[-2500:])
    assert played.found("warning") == [("slow-node", ["node3"])], played.output
    curve = played.report["scaling"]
    assert [(point["ranks"], point["horovod"]) for point in curve] == [(1, False), (1, True), (2, True), (3, True)]
    assert curve[3]["efficiency"] == pytest.approx(
        curve[3]["images_per_second"] / 3 / curve[0]["images_per_second"], abs=0.01
    )
    lab.assert_nothing_left()


@pytest.mark.slow
def test_accept_trains_and_passes_on_machines_that_are_to_have_no_gpus(lab):
    played = lab.play("accept", ringup_expect={"gpus": 0}).trained()
    assert [(point["ranks"], point["horovod"]) for point in played.report["scaling"]] == [(1, False), (3, True)]
    passed = [one["name"] for one in played.report["stages"] if one["status"] == "pass"]
    assert passed == ["Passive checks", "The proof's all-reduces", "Training"]


@pytest.mark.slow
def test_a_rebuilt_node_is_served_from_the_cache(lab, site):
    podman("rm", "--force", "--time=0", lab.node1.container)
    played = site().passed()
    lab.node1.connect()
    assert not lab.node1.host.exists("cmake")
    assert (played.changed["node1"] > 0, "download," in played.output) == (True, False)
