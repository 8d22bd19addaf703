"""Changing a Slurm that has jobs, and taking it away."""

import pytest
from support.lab import NAMES

TWO = "node1,node2"
PARTITIONS = {"short": {"Nodes": "node[1-2]", "MaxTime": "0:30:00"}}


@pytest.fixture(scope="module")
def jobs(cluster, slurm):
    """One that runs on the first two nodes, and one that waits for them."""
    options = f"--nodelist={TWO} --ntasks-per-node=1 --gpus-per-node=2"
    running = slurm.submit(options, "mpirun sh -c 'until [ -e /tmp/may-end ]; do sleep 0.2; done'")
    slurm.reaches(running, "RUNNING")
    return running, slurm.submit(options, "srun true", "bob")


def assert_unharmed(slurm, jobs):
    assert [(slurm.job(job)["JobState"], slurm.job(job)["Restarts"]) for job in jobs] == [
        ("RUNNING", "0"),
        ("PENDING", "0"),
    ]


def refusal(site, *arguments, **variables):
    played = site("--skip-tags=packages,smoke", *arguments, **variables)
    assert played.status, played.output
    return played


def test_settings_and_partitions_are_added_under_jobs(cluster, slurm, configure, jobs):
    configure(ringup_slurm_partitions=PARTITIONS, ringup_slurm_settings={"maxarraysize": 77})
    assert cluster.node3.sh("sinfo --noheader --partition=short --format='%N %l'") == "node[1-2] 30:00"
    assert cluster.node3.sh("scontrol show config | grep MaxArraySize").split()[-1] == "77"
    assert_unharmed(slurm, jobs)


def test_a_partition_with_a_job_is_not_dropped(cluster, slurm, site, jobs):
    job = slurm.submit("--partition=short", "true")
    assert "The partition short has jobs" in refusal(site).finding("busy")["evidence"]
    cluster.node1.sh(f"scancel {job}")


def test_a_setting_that_slurm_does_not_know_changes_nothing(cluster, slurm, site, jobs):
    before = [node.read("/etc/slurm/slurm.conf") for node in cluster.nodes]
    assert "MaxArraySise" in refusal(site, ringup_slurm_settings={"MaxArraySise": 5}).output
    assert [node.read("/etc/slurm/slurm.conf") for node in cluster.nodes] == before
    assert_unharmed(slurm, jobs)


def test_a_node_that_jobs_need_does_not_leave(cluster, slurm, site, jobs):
    job = slurm.submit("--nodelist=node3 --begin=now+1hour", "true")
    assert "node3" in refusal(site, ringup_hosts=TWO).finding("busy")["evidence"]
    cluster.node1.sh(f"scancel {job}")
    played = cluster.play("remove", "--limit=node2")
    assert (played.status != 0, "Jobs run there" in played.output) == (True, True)
    assert_unharmed(slurm, jobs)


def test_a_node_leaves_and_joins_and_no_job_is_lost(cluster, slurm, configure, jobs):
    needs_three = slurm.submit("--nodes=3", "srun hostname", "bob")
    cluster.play("remove", "--limit=node3").ended()
    assert slurm.drained() == ["node3"]
    configure(ringup_hosts=TWO)
    assert cluster.node1.sh("sinfo --noheader --format=%N") == "node[1-2]"
    assert_unharmed(slurm, jobs)
    configure()
    assert slurm.node("node3")[0] in ("idle", "planned", "idle-")
    assert_unharmed(slurm, jobs)
    for node in cluster.nodes:
        node.sh("touch /tmp/may-end")
    for job in (*jobs, needs_three):
        slurm.reaches(job, "COMPLETED")
    assert sorted(slurm.output(needs_three).split()) == NAMES


def test_site_mends_a_key_and_a_stopped_daemon(cluster, slurm, configure):
    cluster.node2.sh("head -c 128 /dev/urandom > /etc/munge/munge.key; systemctl restart munge")
    cluster.node3.sh("systemctl stop slurmd")
    cluster.play("run_smoke").failed(("slurm-credential", ["node2"]), ("slurm", ["node3"]))
    configure()
    assert sorted(cluster.node1.sh("srun -N3 hostname", "bob").split()) == NAMES


def test_a_stopped_controller_is_named_and_nothing_is_launched_past_it(cluster, configure):
    with cluster.node1.broken("systemctl stop slurmctld", "systemctl start slurmctld"):
        assert cluster.play("run_smoke").failed(("slurm", ["node1"])).report["allreduce"] == []


def test_remove_waits_for_the_queue_and_then_undoes_it_all(cluster, slurm):
    waiting = slurm.submit("--begin=now+1hour", "true")
    assert "in the queue" in cluster.play("remove").output
    assert slurm.job(waiting)["JobState"] == "PENDING"
    slurm.reaches(slurm.submit("--nodes=3", "srun sleep 600"), "RUNNING")
    earlier = [node.sh("sha256sum < /etc/munge/munge.key.before-ringup") for node in cluster.nodes]
    cluster.play("remove", ringup_restart=True).ended()
    assert [node.sh("sha256sum < /etc/munge/munge.key") for node in cluster.nodes] == earlier
    for node in cluster.nodes:
        assert node.attempt("pgrep -a 'slurm|munge|srun|sleep'; ls /etc/slurm/{slurm,gres,cgroup}.conf").stdout == ""
        assert node.attempt("systemctl is-enabled slurmd slurmctld munge | grep -x enabled").stdout == ""
        assert node.attempt("find /etc /var/lib /run -name '*ringup*' ! -path /var/lib/ringup").stdout == ""
