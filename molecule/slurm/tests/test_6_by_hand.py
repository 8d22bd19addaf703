"""A Slurm as a blog post would set it up, from the packages that `remove` has left. Nobody has an SSH key."""

import shlex

import pytest
from support.lab import NAMES, address
from support.slurm import ERROR, eventually, with_fault

# Slurm's names are not the hosts' own.
NODES = "".join(
    f"NodeName=gpu{name[-1]} NodeHostname={name} NodeAddr={address(name)} CPUs=2 Gres=gpu:2\n" for name in NAMES
)
CONF = f"""ClusterName=lab
SlurmctldHost=node1({address("node1")})
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/var/lib/slurm/slurmctld/pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
ReturnToService=2
MpiDefault=pmix
GresTypes=gpu
{NODES}PartitionName=debug Nodes=gpu1 Default=YES
PartitionName=all Nodes=ALL
"""
RESTART = "systemctl restart munge; [ $(hostname) != node1 ] || systemctl restart slurmctld; systemctl restart slurmd"


def use(cluster, conf):
    for node in cluster.nodes:
        node.write("/etc/slurm/slurm.conf", conf)
        node.sh(RESTART)
    cluster.node1.wait_for('[ "$(sinfo --noheader --partition=all --format=%T)" = idle ]')


@pytest.fixture(scope="module")
def by_hand(cluster):
    key = cluster.node1.sh("base64 -w0 /etc/munge/munge.key")
    lines = "".join(f"{address(name)} {name}\n" for name in NAMES)
    for node in cluster.nodes:
        node.sh(f"echo {key} | base64 -d > /etc/munge/munge.key")
        node.sh(f"sed -i /^127.0.1.1/d /etc/hosts; printf %s {shlex.quote(lines)} >> /etc/hosts")
        node.write("/etc/slurm/gres.conf", "Name=gpu File=/dev/nvidia[0-1] Flags=nvidia_gpu_env\n")
        node.write(
            "/etc/slurm/cgroup.conf", "" if node.sh("slurmd -V").split()[1] < "24" else "CgroupPlugin=disabled\n"
        )
    use(cluster, CONF)
    return cluster


@pytest.fixture(scope="module")
def play(by_hand):
    """As Ansible's own user, without root."""
    variables = {"ringup_user": "admin", "ansible_become_exe": "false"}
    return lambda playbook, **more: by_hand.play(playbook, **variables, **more)


def test_it_is_proven_through_its_jobs_and_nothing_changes(by_hand, play):
    before = [node.snapshot("/etc /opt /usr/local") for node in by_hand.nodes]
    played = play("run_smoke").passed()
    assert [(one["backend"], one["ranks"]) for one in played.report["allreduce"]] == [("mpi", 6), ("nccl", 6)]
    assert (
        by_hand.node1.sh("squeue --noheader --states=all --format='%u %P %N'").splitlines()
        == ["admin all gpu[1-3]"] * 3
    )
    play("doctor").passed()
    assert [node.snapshot("/etc /opt /usr/local") for node in by_hand.nodes] == before


def test_the_ranks_get_their_gpus_under_slurms_own_names(by_hand, slurm):
    said = slurm.devices_of_a_launch("all", {"node1": "gpu1", "node3": "gpu3"})
    assert said == ["node1 0,1"] * 2 + ["node3 0,1"] * 2


def test_site_does_not_overwrite_it(by_hand, site):
    played = site().failed(("slurm", NAMES))
    assert "/etc/slurm/slurm.conf" in played.finding("slurm")["evidence"]
    assert by_hand.node1.read("/etc/slurm/slurm.conf") == CONF


def test_a_refused_job_is_told_in_slurms_words(play):
    played = play("run_smoke", ringup_slurm_job_options=["--reservation=none-such"]).failed(("slurm", []))
    assert "reservation" in played.finding("slurm")["evidence"].lower()


def test_a_drained_and_a_down_node_are_told_with_slurms_reason(by_hand, play):
    update = "scontrol update nodename=gpu%s state=%s"
    fault = "; ".join([update % (1, "down reason='no power [PDU 3]'"), update % (3, "drain reason='fan = loud'")])
    with by_hand.node1.broken(fault, update % ("[1,3]", "resume")):
        played = play("run_smoke").ended()
    assert played.found("warning") == [("drained", ["node1"]), ("drained", ["node3"])], played.output
    assert [one["evidence"].partition(": ")[2] for one in played.report["findings"] if one["id"] == "drained"] == [
        "no power [PDU 3].",
        "fan = loud.",
    ]
    assert {tuple(one["hosts"]) for one in played.report["allreduce"]} == {("node2",)}
    use(by_hand, CONF)


@pytest.mark.parametrize("name", ["node1", "node3"])
def test_another_munge_key_is_named_also_on_the_controller(by_hand, play, name):
    node, key = getattr(by_hand, name), "/etc/munge/munge.key"
    with node.broken(f"cp {key} /root/key; mungekey -f; chown munge {key}; {RESTART}", f"cat /root/key > {key}"):
        play("doctor").failed(("slurm-credential", [name]))
    use(by_hand, CONF)


def test_the_doctor_finds_uids_and_a_differing_conf_but_not_a_comment(by_hand, play):
    by_hand.node3.write("/etc/slurm/slurm.conf", "# copied from node1\r\n" + CONF.replace("\n", " \r\n"))
    by_hand.node2.write("/etc/slurm/slurm.conf", f"{CONF}MessageTimeout=20\n")
    with by_hand.node3.broken("usermod -u 1600 bob", "usermod -u 1501 bob"):
        played = play("doctor").ended()
    assert played.found("warning") == [("job-user", ["node3"]), ("slurm-conf", ["node2"])], played.output
    assert "messagetimeout" in played.finding("slurm-conf")["evidence"]


def test_the_doctor_finds_wrong_gres_and_an_srun_that_starts_each_rank_alone(by_hand, slurm, play):
    by_hand.node2.write("/etc/slurm/gres.conf", "Name=gpu File=/dev/nvidia0 Flags=nvidia_gpu_env\n")
    use(by_hand, CONF.replace("pmix", "none").replace("Gres=gpu:2\nNodeName=gpu3", "Gres=gpu:1\nNodeName=gpu3"))
    played = play("doctor").ended()
    assert played.found("warning") == [("slurm-gres", ["node2"]), ("srun-pmi", [])], played.output
    assert [(one["backend"], one["ranks"]) for one in played.report["allreduce"]] == [("mpi", 6), ("nccl", 5)]
    said = slurm.devices_of_a_launch("all", {"node1": "gpu1", "node2": "gpu2", "node3": "gpu3"}, (2, 1, 2))
    assert said == ["node1 0,1", "node1 0,1", "node2 0", "node3 0,1", "node3 0,1"]
    by_hand.node2.write("/etc/slurm/gres.conf", by_hand.node1.read("/etc/slurm/gres.conf"))
    use(by_hand, CONF)


def test_a_timer_drains_in_it_and_site_and_remove_see_its_jobs(by_hand, slurm, configure):
    configure(ringup_slurm=False, ringup_user="root", ringup_health_interval=10, ringup_drain=True)
    job = slurm.submit("--partition=all --nodelist=gpu2", "sleep 600")
    slurm.reaches(job, "RUNNING")
    assert "Jobs run there" in by_hand.play("remove").output
    slurm.cancel_all()
    with with_fault(by_hand.node2, ERROR):
        eventually(lambda: slurm.drained() == ["gpu2"], 25)
    eventually(lambda: slurm.drained() == [], 80)
    assert by_hand.node1.read("/etc/slurm/slurm.conf") == CONF


def test_without_slurm_ringup_run_refuses_a_sick_node(by_hand, configure):
    for node in by_hand.nodes:
        node.sh("systemctl stop slurmd; systemctl stop slurmctld; rm /etc/slurm/{slurm,gres,cgroup}.conf")
    configure(ringup_slurm=False, ringup_user="root", ringup_health_interval=10)
    with with_fault(by_hand.node2, ERROR):
        refused = eventually(lambda: (done := by_hand.node1.attempt("ringup run hostname")).rc and done, 40)
        print(refused.stderr)
        assert (refused.rc, refused.stdout, "node2" in refused.stderr) == (2, "", True)
        command = refused.stderr[refused.stderr.index("ringup run --nodes") :].splitlines()[0]
        assert {line.split()[-1] for line in by_hand.node1.sh(command).splitlines()} == {"node1", "node3"}


def test_remove_leaves_no_trace(by_hand):
    for node in by_hand.nodes:
        node.sh("rm -f /home/*/slurm-*.out")
    by_hand.assert_remove_leaves_no_trace()
    assert [name for name in by_hand.node1.packages() if name.startswith(("slurm", "munge"))] == []
