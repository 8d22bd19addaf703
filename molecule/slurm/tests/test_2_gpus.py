"""Placement, and the tests that need GPUs as jobs."""

import collections

import pytest
from support.jobs import User
from support.lab import NAMES

pytestmark = pytest.mark.usefixtures("empty_queue_afterwards")

SAY = "sh -c 'echo rank $OMPI_COMM_WORLD_RANK: $(hostname) $CUDA_VISIBLE_DEVICES; sleep 600'"


def ours(slurm, since):
    return [one for one in slurm.finished()[since:] if one["Name"].startswith("ringup-")]


def test_the_gpus_come_from_the_survey_and_are_proven(cluster, slurm):
    assert cluster.node1.sh("sinfo --noheader --format='%N %G %T'") == "node[1-3] gpu:2 idle"
    played = cluster.play("run_smoke").passed()
    assert [(one["backend"], one["ranks"]) for one in played.report["allreduce"]] == [("mpi", 6), ("nccl", 6)]


def test_a_launch_gives_each_rank_its_nodes_gpus_also_from_a_head_outside_the_job(cluster, slurm):
    said = slurm.devices_of_a_launch("main", {"node2": "node2", "node3": "node3"})
    assert said == ["node2 0,1"] * 2 + ["node3 0,1"] * 2


def test_two_jobs_get_disjoint_gpus_and_scancel_ends_all_ranks(cluster, slurm):
    options = "--nodes=3 --ntasks-per-node=1 --gpus-per-node=1"
    jobs = [slurm.submit(options, f"mpirun {SAY}", "alice"), slurm.submit(options, f"ringup run {SAY}", "bob")]
    places = [tuple(words) for job in jobs for words in slurm.ranks(job, 3)]
    assert sorted(places) == [(name, gpu) for name in NAMES for gpu in "01"]
    third = slurm.submit("--gpus=1", "true")
    assert slurm.job(third)["JobState"] == "PENDING"
    cluster.node1.sh(f"scancel {jobs[0]}", "alice")
    slurm.reaches(third, "COMPLETED")
    cluster.node1.sh(f"scancel {jobs[1]}", "bob")
    for name in ("alice", "bob"):
        User(cluster, name).assert_nothing_runs(20)
    slurm.cancel_all()
    assert {one["JobId"]: one["JobState"] for one in slurm.finished()}.items() >= dict.fromkeys(
        jobs, "CANCELLED"
    ).items()


def test_each_rank_sees_its_own_nodes_gpus(cluster, slurm):
    """With GPU 0 of node3 taken, the job's nodes are granted different ones."""
    slurm.reaches(slurm.submit("--nodelist=node3 --gpus=1", "sleep 600", "bob"), "RUNNING")
    for launcher in ("mpirun", "ringup run"):
        job = slurm.submit("--nodelist=node2,node3 --ntasks-per-node=1 --gpus-per-node=1", f"{launcher} {SAY}")
        assert slurm.ranks(job, 2) == [["node2", "0"], ["node3", "1"]]
        cluster.node1.sh(f"scancel {job}")
        slurm.reaches(job, "CANCELLED")


def test_benchmark_and_tune_are_jobs(cluster, slurm):
    before = len(slurm.finished())
    cluster.play("benchmark", ringup_benchmark_max_bytes=65536).passed()
    assert len(ours(slurm, before)) == 3
    played = cluster.play("tune", ringup_tune_seconds=60, ringup_max_bytes=4096).ended()
    assert {"no-change", "tuned"} & {one["id"] for one in played.report["findings"]}, played.output
    assert len(ours(slurm, before)) > 8


def test_accept_holds_its_nodes_and_also_burns_a_drained_one_in(cluster, slurm):
    before = len(slurm.finished())
    drain = "scontrol update nodename=node3 state=%s"
    with (
        # A PyTorch that is built for CUDA would be tried on the stand-ins.
        cluster.node1.broken("mv /opt/ringup/bin/python{,.away}", "mv /opt/ringup/bin/python{.away,}"),
        cluster.node1.broken(drain % "drain reason='new GPU'", drain % "resume"),
        cluster.running("accept", ringup_max_bytes=262144) as run,
    ):
        run.wait_for("A burn-in of")
        cluster.node2.wait_for("squeue --noheader --states=running --format=%N | grep -qF 'node[1-2]'")
    stages = {one["name"]: (one["status"], one["nodes"]) for one in run.played.ended().report["stages"]}
    assert (stages["Burn-in"], stages["The proof's all-reduces"]) == (("pass", 3), ("partial", 2)), run.played.output
    assert ("drained", ["node3"]) in run.played.found("warning")
    places = collections.Counter(one["NodeList"] for one in ours(slurm, before))
    assert places.keys() == {"node1", "node2", "node[1-2]"}
    cluster.assert_nothing_left()
