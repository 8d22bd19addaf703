"""What the ranks get, and what is checked before they start."""

import json
import re

import pytest
from support.jobs import DDP, assert_one_world, by_rank
from support.lab import NAMES, address, podman

TOLD = "python3 -c 'import json, os; print(json.dumps([os.getcwd(), dict(os.environ)]))'"


def told(output):
    return [json.loads(lines[0]) for lines in by_rank(output)]


def test_pytorch_alone_compiles_nothing_and_is_proven_through_gloo(lab, installed):
    assert [(one["backend"], one["hosts"]) for one in installed.report["allreduce"]] == [
        ("mpi", NAMES),
        ("torch-gloo", NAMES),
    ]
    for node in lab.nodes:
        assert (
            node.attempt("command -v cmake horovodrun; ls -d /opt/ringup/envs/*/lib/*/*/horovod*", "alice").stdout == ""
        )


def test_ddp_from_any_node_and_without_a_login(lab, alice):
    assert_one_world(alice.sh(f"ringup run python {DDP}", lab.node3), ["node3", "node1", "node2"])
    assert_one_world(podman("exec", "--user=alice", lab.node1.container, "ringup", "run", "python", DDP))


def test_each_rank_gets_its_place_and_the_callers_variables_but_not_its_nodes(lab, alice):
    exported = (
        "export NCCL_DEBUG=INFO ODD=$'a b\\n$HOME \"\\xff' HOSTNAME=node1 CUDA_VISIBLE_DEVICES=1 SSH_AUTH_SOCK=/x"
    )
    output = alice.sh(f"cd /var/tmp; {exported} GLOO_SOCKET_IFNAME=eth1 NCCL_SOCKET_IFNAME=eth1; ringup run {TOLD}")
    folders, ranks = zip(*told(output), strict=True)
    assert set(folders) == {"/var/tmp"}

    def column(name):
        return [env.get(name) for env in ranks]

    assert (column("RANK"), column("WORLD_SIZE"), column("LOCAL_RANK")) == (["0", "1", "2"], ["3"] * 3, ["0"] * 3)
    assert column("MASTER_ADDR") == [address("node1")] * 3
    assert (column("NCCL_DEBUG"), column("ODD")) == (["INFO"] * 3, ['a b\n$HOME "\udcff'] * 3)
    assert column("GLOO_SOCKET_IFNAME") == ["eth1", "eth1", "fabric0"]
    for name in ("HOSTNAME", "CUDA_VISIBLE_DEVICES", "SSH_AUTH_SOCK", "NCCL_SOCKET_IFNAME"):
        assert column(name)[1:] == [None, None]


def test_arguments_stay_text_and_the_streams_stay_apart(alice):
    done = alice.attempt("""ringup run -n 1 sh -c 'printf "%s|" "$@"; echo no >&2' sh 'a b' '$HOME' : -n '' '*'""")
    assert (done.rc, done.stdout, done.stderr) == (0, "[rank 0] a b|$HOME|:|-n||*|\n", "[rank 0] no\n")


def test_no_secret_shows_on_a_command_line(lab, alice):
    alice.sh("echo hunter2 > secret")
    job = alice.sh("export HF_TOKEN=$(cat secret); ringup run --detach sleep 60")
    for node in lab.nodes:
        assert "hunter2" not in node.sh("ps -eww -o args")
        assert "HF_TOKEN=hunter2" in alice.sh("tr '\\0' '\\n' < /proc/$(pgrep -x sleep)/environ", node)
    alice.sh(f"ringup stop {job}")


def test_nodes_and_ranks_are_chosen(lab, alice):
    assert by_rank(alice.sh("ringup run -n 2 hostname")) == [["node1"], ["node2"]]
    assert_one_world(alice.sh(f"ringup run --nodes node2,node3 python {DDP}"), NAMES[1:])
    assert "4 ranks do not fit into the 3 slots" in alice.refused("ringup run -n 4 true")
    assert "'node9' is no member" in alice.refused("ringup run --nodes node9 true")
    assert "admin is no job user" in lab.node1.attempt("ringup run true", "admin").stderr


def test_two_jobs_run_at_once(alice):
    alice.sh(f"ringup run python {DDP} > a.out & ringup run python {DDP} > b.out && wait $!")
    for name in ("a.out", "b.out"):
        assert_one_world(alice.sh(f"cat {name}"))


def test_output_is_live(alice):
    pid = alice.start("""ringup run python -c 'import time; print("begun", end=""); time.sleep(60)'""", "begun")
    alice.sh(f"kill {pid}")
    assert alice.finish()[0] == 143


def test_what_is_missing_or_differs_is_named_before_anything_starts(lab, alice):
    alice.sh('mkdir check; cd check; echo \'open("/tmp/ran", "w"); print(1)\' > a.py')
    run = "cd check; ringup run python a.py"
    assert re.search(r"node2, node3: the working folder /home/alice/check cannot be entered", alice.refused(run))
    alice.sh("mkdir check", lab.node2)
    assert "node2: a.py is missing" in alice.refused(run)
    alice.sh("cd check; ringup push .")
    alice.sh("echo 'print(3)' > check/a.py", lab.node3)
    said = alice.refused(run)
    assert ("node3: a.py differs" in said, "node2" in said) == (True, False)
    assert "node1, node2, node3: nothing-such is not found" in alice.refused("ringup run nothing-such")
    assert not any(node.host.file("/tmp/ran").exists for node in lab.nodes)
    assert by_rank(alice.sh("cd check; ringup run --push python a.py")) == [["1"]] * 3
    assert alice.sh("cat check/a.py.node3", lab.node3) == "print(3)"
    assert by_rank(alice.sh("cd check; echo 'print(2)' > a.py; ringup run --push python a.py")) == [["2"]] * 3


def test_a_module_beside_the_script_that_differs_is_warned_of(lab, alice):
    alice.sh("cd check; echo > model.py; ringup push .; echo 'x = 1' > model.py")
    assert "node2, node3: beside the script, these differ" in alice.attempt("cd check; ringup run python a.py").stderr


def test_gpus_that_are_in_use_are_warned_of_and_listed(lab, alice, bob):
    """nvidia-smi is a stand-in, which prints what the real one does for these queries."""
    job = bob.sh("ringup run --nodes node2 --detach sleep 60")
    pid = lab.node2.sh("pgrep -x sleep")
    lab.node2.write(
        "/usr/local/bin/nvidia-smi",
        f'#!/bin/sh\ncase "$1" in *compute-apps*) echo "GPU-a, {pid}";;\n'
        "*query-gpu*) printf 'GPU-%s, NVIDIA H100 80GB HBM3, %s\\n' a 40213 b 0;; esac\n",
    )
    with lab.node2.broken("chmod 755 /usr/local/bin/nvidia-smi", "rm /usr/local/bin/nvidia-smi"):
        done, listed = alice.attempt("ringup run true"), alice.sh("ringup ps")
    bob.sh("ringup stop")
    assert (done.rc, done.stderr) == (
        0,
        f"ringup: warning: node2: GPU 0 is in use by bob (pid {pid}), with 40213 MiB.\n",
    )
    assert f"0: NVIDIA H100 80GB HBM3, 40213 MiB, bob (pid {pid}), job {job}" in listed
    assert "1: NVIDIA H100 80GB HBM3, free" in listed


class TestOwnVenv:
    """It takes PyTorch from the cluster's environment, through a .pth file, to save the download."""

    ACTIVE = ". ~/venv/bin/activate; "
    PREFIX = "python -c 'import sys; print(sys.prefix)'"

    @pytest.fixture(scope="class", autouse=True)
    def venv(self, alice):
        alice.sh(
            "python3 -m venv --without-pip venv; "
            "echo /opt/ringup/envs/*/lib/python*/site-packages > $(echo venv/lib/*/site-packages)/cluster.pth"
        )

    def test_one_that_is_only_here_is_refused(self, alice):
        said = alice.refused(f"{self.ACTIVE} ringup run {self.PREFIX}")
        assert "node2, node3: python is /opt/ringup/bin/python, but on node1 it is /home/alice/venv/bin/python" in said

    @pytest.mark.parametrize("command", ["python -V", "--map-by node python3 -V", "sh -c 'python3 -V'"])
    def test_plain_mpirun_does_not_fall_back_on_another_python(self, alice, command):
        done = alice.attempt(f"{self.ACTIVE} mpirun {command}")
        assert done.rc != 0
        assert re.search(r"node[23]: /home/alice/venv/bin/python3? is missing", done.stderr), done.stderr

    def test_once_pushed_it_trains_and_serves_mpirun_too(self, alice):
        alice.sh("ringup push venv")
        assert by_rank(alice.sh(f"{self.ACTIVE} ringup run {self.PREFIX}")) == [["/home/alice/venv"]] * 3
        assert_one_world(alice.sh(f"{self.ACTIVE} ringup run python {DDP}"))
        assert alice.sh(f"{self.ACTIVE} mpirun {self.PREFIX}").split() == ["/home/alice/venv"] * 3

    def test_a_package_that_differs_is_named(self, lab, alice):
        alice.sh("mkdir $(echo venv/lib/*/site-packages)/six-1.16.0.dist-info", lab.node2)
        said = alice.refused(f"{self.ACTIVE} ringup run python -V")
        assert "node2: the environment /home/alice/venv has six-1.16.0, unlike that of node1" in said
        alice.sh(f"{self.ACTIVE} ringup run --no-check python -V")


def test_plain_mpirun_ignores_a_python_that_one_nodes_login_prefers(lab, alice):
    prefer = "sed -i '1i PATH=/home/alice/venv/bin:$PATH' /home/alice/.bashrc"
    with lab.node3.broken(prefer, "sed -i 1d /home/alice/.bashrc"):
        assert alice.sh("ssh node3 command -v python") == "/home/alice/venv/bin/python"
        assert len(set(alice.sh(f"mpirun {TestOwnVenv.PREFIX}").split())) == 1
