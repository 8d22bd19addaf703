"""How a job fails, is watched and is stopped."""

import re
import time

import pytest
from support.jobs import by_rank
from support.lab import NAMES, podman

ENDLESS = "env -C work ringup run python endless.py"
TORCHRUN = "env -C work ringup run --per-node torchrun endless.py"
# It ignores SIGTERM, and has a grandchild that has left its session, its parent and its variables.
STUBBORN = """ringup run sh -c 'trap "" TERM; (setsid env -i sleep 300 &); echo training; sleep 300'"""


@pytest.fixture(scope="module", autouse=True)
def pushed(alice):
    alice.sh("ringup push work")


@pytest.mark.parametrize(
    ("command", "status", "last"),
    [
        (f"{ENDLESS} raise", 1, "rank 2 on node3 failed with status 1: ValueError: row 17 is damaged"),
        (f"{ENDLESS} slow-exit", 1, "rank 2 on node3 failed with status 1: ValueError: row 17 is damaged"),
        (f"{ENDLESS} kill", 137, "rank 2 on node3 was killed by SIGKILL"),
        (f"{ENDLESS} leave", 1, "rank 2 on node3 had left the job before, with status 0"),
        (f"{TORCHRUN} raise", 1, "rank 2 on node3 failed with status 1: ValueError: row 17 is damaged"),
        (f"{TORCHRUN} kill", 137, "rank 2 on node3 was killed by SIGKILL"),
        ("ringup run sh -c '[ $RANK != 1 ] || { echo bad >&2; exit 7; }; sleep 300'", 7, "rank 1 on node2 failed"),
    ],
)
def test_the_first_rank_that_fails_ends_all_and_is_named_last(alice, command, status, last):
    done = alice.attempt(command)
    assert (done.rc, last in done.stderr.splitlines()[-1]) == (status, True), done.stderr
    alice.assert_nothing_runs()
    assert last in alice.sh("ringup logs").splitlines()[-1]


@pytest.mark.parametrize("command", [ENDLESS, TORCHRUN, STUBBORN], ids=["ddp", "torchrun", "stubborn"])
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("kill -INT {pid}", 130),
        ("ringup stop", 143),
        ("kill -KILL {pid}", 137),
        ("pkill -KILL -P {pid}", 137),
    ],
    ids=["ctrl-c", "stop", "killed", "mpirun-killed"],
)
def test_no_process_is_left(alice, command, ending, status):
    pid = alice.start(command, "training")
    assert list(alice.processes()) == NAMES
    alice.sh(ending.format(pid=pid))
    assert alice.finish()[0] == status
    alice.assert_nothing_runs()


def test_ctrl_c_at_a_real_terminal_gives_the_ranks_time_to_save(lab, alice):
    job = """ringup run sh -c 'trap \\"sleep 1; echo saved; exit\\" TERM; touch begun; while :; do sleep 1; done'"""
    keys = "until [ -e begun ]; do sleep 0.2; done; sleep 1; printf '\\003'; sleep 4"
    done = alice.attempt(f'{{ {keys}; }} | script -qec "exec {job}" /dev/null')
    assert (done.rc, done.stdout.count("saved")) == (130, 3), done.stdout
    alice.assert_nothing_runs()


def test_a_reader_that_has_stalled_does_not_keep_a_job_from_ending(lab, alice):
    alice.start("{ ringup run sh -c 'echo begun >&2; sleep 1; yes'; echo ended $? >&2; } | tail -f /dev/null", "begun")
    alice.sh("sleep 3; ringup stop")
    lab.node1.wait_for("grep -q 'ended 143' /tmp/alice.out", 5)
    alice.sh("kill $(cat /tmp/alice.pid)")
    alice.assert_nothing_runs()


def test_a_detached_job_survives_the_logout_and_is_watched_and_stopped_from_another_node(lab, alice):
    job = alice.sh("ssh -tt node2 'cd work; ringup run --detach python endless.py' 2>/dev/null")
    assert re.fullmatch(r"node2-[a-z]{6}", job)
    alice.start(f"ringup logs --follow {job}", "training")
    assert by_rank(alice.sh("ringup logs | grep training", lab.node3)) == [["training"]] * 3
    alice.sh("ringup stop", lab.node3)
    status, followed = alice.finish()
    assert (status, followed.splitlines()[-1]) == (0, "ringup: The job was stopped by SIGTERM.")
    alice.assert_nothing_runs()
    assert "has ended already" in alice.sh(f"ringup stop {job} 2>&1")


def test_a_detached_job_that_is_refused_prints_no_id(alice):
    assert "nothing-such is not found" in alice.refused("ringup run --detach nothing-such")
    alice.assert_nothing_runs()


def test_ps_shows_all_users_jobs_and_each_stops_only_their_own(lab, alice, bob):
    ours = alice.sh("ringup run --detach -n 2 sleep 301", lab.node2)
    pid = bob.start("mpirun sh -c 'echo begun; exec sleep 302'", "begun")
    listed = [(one["id"], one["user"], one["launcher"], one["nodes"], one["command"]) for one in alice.ps()["jobs"]]
    assert listed == [
        (ours, "alice", "ringup", {"node1": 1, "node2": 1}, ["sleep", "301"]),
        (f"node1-{pid}", "bob", "mpirun", dict.fromkeys(NAMES, 1), ["sleep", "302"]),
    ]
    assert "belongs to bob" in alice.refused(f"ringup stop node1-{pid}")
    assert "belongs to alice" in bob.refused(f"ringup stop {ours}")
    assert "is kept for you" in bob.refused(f"ringup logs {ours}")
    bob.sh("ringup stop", lab.node3)
    bob.assert_nothing_runs()
    assert [one["id"] for one in bob.ps()["jobs"]] == [ours]
    alice.sh("ringup run true")
    assert f"Name the one to stop: {ours}" in alice.refused("ringup stop")
    alice.sh(f"ringup stop {ours}")
    alice.assert_nothing_runs()


def test_a_frozen_node_is_named_and_delays_ps_little(lab, alice):
    def timed():
        start = time.monotonic()
        return alice.ps(), time.monotonic() - start

    usual = timed()[1]
    podman("pause", lab.node2.container)
    try:
        listed, seconds = timed()
    finally:
        podman("unpause", lab.node2.container)
    assert [(one["id"], one["hosts"]) for one in listed["findings"]] == [("node-unreachable", ["node2"])]
    assert seconds - usual <= 5


def test_a_node_that_goes_down_ends_its_job_and_is_named_from_then_on(lab, alice):
    alice.start(ENDLESS, "training")
    with lab.stopped(lab.node3):
        status, output = alice.finish()
        ours = "\n".join(line for line in output.splitlines() if line.startswith("ringup: "))
        assert (status != 0, set(re.findall(r"node\d", ours))) == (True, {"node3"}), output
        alice.assert_nothing_runs(nodes=lab.nodes[:2])
        assert re.search(r"node3 +down", alice.sh("ringup ps"))
        said = alice.refused("ringup run true")
        assert "ringup: To start without node3, add --nodes node1,node2" in said
        assert "node3" in alice.attempt("ringup push work").stderr


def test_old_jobs_are_bounded(alice):
    alice.sh("for n in $(seq 52); do ringup run -n 1 echo $n; done")
    assert (alice.sh("ls .local/state/ringup/jobs | wc -l"), alice.sh("ringup logs")) == ("50", "[rank 0] 52")
