"""`ringup` under Slurm, as users who have no SSH key. Each node has its own homes."""

import json
import re
import shlex
from pathlib import Path

import pytest
from support.jobs import DDP, User, assert_one_world, by_rank

TRAIN = Path(__file__).parents[2] / "why/programs/train.py"
SHOW = "sh -c 'echo $(hostname) ${CUDA_VISIBLE_DEVICES:-none}'"
TWO = "-N2 -w node1,node2"
FOUR_RANKS = ["node1 0,1", "node1 0,1", "node2 0,1", "node2 0,1"]


class Submitter(User):
    """Jobs include node1 unless a test says otherwise, so that their output lies there."""

    def submit(self, flags, script):
        return self.sh(f"sbatch --parsable {flags} --wrap {shlex.quote(script)}")

    def output(self, job):
        return self.sh(f"cat slurm-{job}.out")

    def wait(self, job, state):
        self.lab.node1.wait_for(f"scontrol show job {job} | grep -qE 'JobState=({state}) '", 90)

    def wait_for_lines(self, job, text, times):
        self.lab.node1.wait_for(f"[ $(grep -sc '{text}' ~{self.name}/slurm-{job}.out) -ge {times} ] 2>/dev/null", 90)

    def batch(self, flags, script):
        job = self.submit(flags, script)
        self.wait(job, "COMPLETED|FAILED")
        return self.output(job)

    def why(self, job="", on=None):
        done = self.attempt(f"ringup why --json {job}", on)
        assert done.rc in (0, 1), done.stderr
        return json.loads(done.stdout)


def said(output):
    return [line for lines in by_rank(output) for line in lines]


def found(told):
    return [(one["id"], one["hosts"], one["ranks"]) for one in told["findings"]]


@pytest.fixture(scope="module")
def programs(cluster):
    for node in cluster.nodes:
        node.put(TRAIN, "/home/alice/train.py")


@pytest.fixture
def alice(cluster, programs):
    yield Submitter(cluster, "alice")
    cluster.node1.sh("scancel --user=alice; scancel --user=bob")
    cluster.node1.wait_for('[ -z "$(squeue -h)" ]')


@pytest.fixture
def bob(cluster, alice):
    return Submitter(cluster, "bob")


@pytest.mark.parametrize(
    ("flags", "ranks"),
    [
        ("--gpus-per-node=2", FOUR_RANKS),
        ("--ntasks=4 --gpus-per-task=1", FOUR_RANKS),
        ("--exclusive", FOUR_RANKS),
        ("--ntasks-per-node=1 --cpus-per-task=2 --gpus-per-node=2", ["node1 0,1", "node2 0,1"]),
        ("--export=NONE", ["node1 none", "node2 none"]),
    ],
)
def test_ranks_follow_the_tasks_or_else_the_gpus(alice, flags, ranks):
    if "NONE" in flags and alice.sh("sbatch --version").split()[-1] > "24":
        pytest.skip("in a container, this Slurm starts no script at all with --export=NONE")
    output = alice.batch(f"{TWO} {flags}", f"/opt/ringup/bin/ringup run {SHOW}")
    assert said(output) == ranks, output


def test_uneven_grants_and_the_gpus_that_ps_shows(alice, bob):
    held = bob.submit("-w node2 --gpus=1", "sleep 100")
    bob.wait(held, "RUNNING")
    output = alice.batch(f"{TWO} --gpus=3", f"ringup run {SHOW}; ringup run --per-node printenv PET_NPROC_PER_NODE")
    assert said(output) == ["node1 0,1", "node1 0,1", "node2 1"], output
    assert sorted(re.findall(r"^\[(node\d)\] (\d)$", output, re.MULTILINE)) == [("node1", "2"), ("node2", "1")]
    waiting = alice.submit("-N1 -w node2 --gpus=2", "true")
    alice.lab.node1.wait_for(f"scontrol show job {waiting} | grep -q Reason=Resources")
    listed = alice.ps(alice.lab.node3)
    assert [(one["id"], one["state"]) for one in listed["jobs"]] == [(held, "running"), (waiting, "pending")]
    assert [gpu["job"] for gpu in listed["nodes"][1]["gpus"]] == [held, None]
    assert "Slurm's reason: Resources" in alice.why()["remark"]
    assert "belongs to bob" in alice.refused(f"ringup why {held}")
    assert "belongs to bob" in alice.refused(f"ringup stop {held}")


@pytest.mark.parametrize("nodes", ["node1,node2", "node2,node3"])
def test_under_salloc_the_ranks_are_in_the_job_wherever_the_shell_is(alice, nodes):
    output = alice.sh(f"salloc -Q -N2 -w {nodes} --gpus-per-node=1 ringup run {SHOW}")
    assert said(output) == [f"{node} 0" for node in nodes.split(",")]


def test_torchrun_gets_each_nodes_gpus(alice):
    output = alice.batch(f"{TWO} --ntasks-per-node=1 --gpus-per-node=1", f"ringup run --per-node torchrun {DDP}")
    assert_one_world(output, ["node1", "node2"])


def test_what_would_go_around_slurm_is_refused(alice):
    assert "--wrap 'ringup run hostname'" in alice.refused("ringup run hostname")
    assert "Leave out srun" in alice.refused("srun -n2 ringup run hostname")
    assert "Only a job reaches" in alice.refused("ringup push train.py")


def test_files_travel_through_srun(cluster, alice):
    alice.sh("mkdir -p sent && head -c 3000000 /dev/urandom > sent/data")
    script = "cd sent && ringup run --push sh -c 'md5sum < data > sum.$RANK' && ringup pull . && cat sum.0 sum.1"
    output = alice.batch(TWO, script)
    assert output.splitlines()[-2:] == [alice.sh("md5sum < sent/data")] * 2, output
    assert alice.attempt("test -e sent", cluster.node3).rc == 1


def test_ps_gives_the_reason_of_a_drain(cluster, alice):
    update = "scontrol update NodeName=node3"
    with cluster.node1.broken(f"{update} State=DRAIN Reason='new fan'", f"{update} State=RESUME"):
        assert re.search(r"node3 +idle\+drain \(new fan\)", alice.sh("ringup ps"))


@pytest.mark.parametrize("launcher", ["srun", "ringup run"])
def test_why_names_the_stuck_rank_and_stop_ends_all(cluster, alice, launcher):
    job = alice.submit("-N3", f"{launcher} python train.py horovod sleep")
    alice.wait_for_lines(job, "trains as", 3)
    told = alice.why(on=cluster.node2)
    assert (told["job"], found(told)) == (job, [("rank-stuck", ["node3"], [2])]), told
    assert sorted(rank for group in told["stacks"] for rank in group["ranks"]) == [0, 1, 2]
    (listed,) = User(cluster, "root").ps()["jobs"]
    assert (listed["id"], listed["nodes"]) == (job, {"node1": 1, "node2": 1, "node3": 1})
    assert alice.sh("ringup logs", cluster.node2).count("trains as") == 3
    alice.sh("ringup stop")
    alice.assert_nothing_runs(15)
    told = alice.why()
    assert ("CANCELLED" in told["remark"], found(told)) == (True, []), told
    assert not re.search(r"ringup: (error|rank \d)", alice.output(job))


def test_a_failed_job_keeps_its_rank(alice):
    job = alice.submit(TWO, "ringup run sh -c '[ $RANK = 0 ] && exec sleep 60; kill -SEGV $$'")
    alice.wait(job, "FAILED")
    told = alice.why(job)
    assert ("FAILED, with the exit code" in told["remark"], found(told)) == (True, [("rank-killed", ["node2"], [1])])


def test_the_time_limit_is_no_ranks_fault(cluster, alice):
    job = alice.submit(f"{TWO} --time=10", "ringup run sh -c 'echo begun; exec sleep 600'")
    alice.wait_for_lines(job, "begun", 2)
    # Slurm looks at the limits every 30 s, and its shortest is a minute.
    cluster.node1.sh(f"scontrol update JobId={job} EndTime=now+2")
    alice.wait(job, "TIMEOUT")
    alice.assert_nothing_runs(15)
    assert found(alice.why(job)) == [("slurm-time-limit", [], [])]
    assert not re.search(r"ringup: (error|rank \d)", alice.output(job))
