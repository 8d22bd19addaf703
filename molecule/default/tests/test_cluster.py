"""What a user finds after `site`."""

import pytest
from support.lab import NAMES, ROOT, address, login_address, podman

RANKS = ["node1", "node2", "node2", "node3"]


def test_mpirun_needs_no_flags_on_any_node(lab):
    for node in lab.nodes:
        assert sorted(node.sh("mpirun hostname").split()) == RANKS


def test_mpirun_needs_no_login_either(lab):
    assert sorted(podman("exec", lab.node3.container, "mpirun", "hostname").split()) == RANKS


def test_ringup_pushes_runs_lists_and_stops_a_job_without_any_framework(lab):
    lab.node2.sh("mkdir /tmp/job; echo 'echo $RANK of $WORLD_SIZE; sleep 300' > /tmp/job/a.sh")
    job = lab.node2.sh("cd /tmp/job; ringup run --push --detach --per-node sh a.sh")
    assert [line.split()[4] for line in lab.node3.sh("ringup ps").splitlines() if job in line] == ["3"]
    lab.node1.sh("ringup stop")
    said = sorted(lab.node3.sh("ringup logs").splitlines()[:3])
    assert said == ["[node1] 1 of 3", "[node2] 0 of 3", "[node3] 2 of 3"]
    assert [node.attempt("pgrep -x sleep").stdout for node in lab.nodes] == [""] * 3
    lab.assert_nothing_left()


def test_ringup_health_passes_on_a_node_without_gpus(lab):
    assert lab.node2.sh("ringup health").splitlines()[-1].startswith("node2: pass")


def test_a_users_own_hosts_win_over_the_hostfile(lab):
    assert lab.node1.sh("mpirun -H node3 hostname") == "node3"


def test_the_hostfile_stays_out_of_a_schedulers_job(lab):
    assert set(lab.node1.sh("PBS_JOBID=1 mpirun hostname").split()) == {"node1"}


def test_plain_ssh_takes_the_cluster_network(lab):
    source, _, target, port = lab.node1.sh("ssh node2 printenv SSH_CONNECTION").split()
    assert (source, target, port) == (address("node1"), address("node2"), "12345")


@pytest.mark.parametrize("command", ["ssh -G admin@node2", "ssh -G -p 22 node2", "ssh -G node2 -o Port=22"])
def test_other_logins_are_left_alone(lab, command):
    settings = lab.node1.sh(command).splitlines()
    assert {"port 22", "hostname node2"} <= set(settings)


def test_names_resolve_everywhere(lab):
    for node in lab.nodes:
        assert [node.sh(f"getent hosts {name}").split()[0] for name in NAMES] == [address(name) for name in NAMES]


def test_every_rank_gets_the_limits_even_from_a_poor_launcher(lab):
    most = lab.node1.sh("awk '/open files/ {print $5}' /proc/1/limits")
    assert lab.node1.sh("ulimit -Sn") == most
    assert lab.node1.sh("ulimit -Sn 1024; mpirun sh -c 'ulimit -Sn'").split() == [most] * len(RANKS)


def test_nccl_conf_names_each_nodes_interface_and_keeps_the_sites_lines(lab):
    role = [{"hosts": "cluster", "gather_facts": False, "roles": ["ringup.cluster.nccl"]}]
    with lab.node3.broken("printf 'NCCL_IB_DISABLE=1' >> /etc/nccl.conf", "sed -i /IB_DISABLE/d /etc/nccl.conf"):
        lab.play(role, ringup_nccl_conf={"A": 1}).ended()
        lines = [[line for line in node.read("/etc/nccl.conf").splitlines() if line[0] != "#"] for node in lab.nodes]
    lab.play(role).ended()
    assert lines[0] == ["NCCL_SOCKET_IFNAME==eth1", "A=1"]
    assert lines[2] == ["NCCL_SOCKET_IFNAME==fabric0", "A=1", "NCCL_IB_DISABLE=1"]


def test_the_smoke_test_reports_with_fewer_forks_than_nodes(lab):
    played = lab.play("run_smoke", "--forks=1").passed()
    node3 = played.report["nodes"]["node3"]
    assert (node3["address"], node3["interface"], node3["slots"]) == (address("node3"), "fabric0", 1)
    (result,) = played.report["allreduce"]
    assert (result["backend"], result["ranks"], result["hosts"], result["complete"]) == ("mpi", 4, NAMES, True)
    assert result["rows"][-1]["bytes"] == 256 * 2**20
    for row in result["rows"]:
        assert row["wrong"] == 0
        assert row["busbw"] == pytest.approx(row["bytes"] / row["time_us"] / 1e3 * 1.5, rel=0.01)
    assert "256 MiB" in played.output
    assert "Verdict: PASS" in played.output
    lab.assert_nothing_left()


def test_check_mode_launches_nothing(lab):
    count = "journalctl -u ringup-sshd | wc -l"
    before = lab.node2.sh(count)
    played = lab.play("run_smoke", "--check")
    assert (played.status, played.report, lab.node2.sh(count)) == (0, None, before)


@pytest.mark.parametrize(
    ("playbook", "most"),
    [
        pytest.param("site", 3, marks=pytest.mark.slow),
        ("run_smoke", 3),
        pytest.param("doctor", 5, marks=pytest.mark.slow),
    ],
)
def test_a_run_on_a_sound_cluster_visits_a_worker_few_times_and_prints_little(lab, playbook, most):
    played, visits = lab.visits(playbook, ringup_max_bytes=2**20)
    assert set(played.passed().changed.values()) == {0}
    assert 0 < visits["node2"] == visits["node3"] <= most
    assert len(played.output.splitlines()) <= 120


@pytest.mark.slow
def test_more_sshd_options_and_system_packages(lab):
    more = {"ringup_sshd_options": {"MaxStartups": 77, "PrintLastLog": False}, "ringup_system_packages": ["tree"]}
    lab.play("site", "--skip-tags=smoke", **more).ended()
    settings = lab.node2.sh("sshd -T -f /etc/ringup/ssh/sshd_config").splitlines()
    assert [line.split(":")[0] for line in settings if line.startswith("maxstartups")] == ["maxstartups 77"]
    assert "printlastlog no" in settings
    assert lab.node1.sh("mpirun tree --version").count("tree v") == len(RANKS)
    assert "Nothing would change" in lab.play("site", "--check", **more).ended().output
    lab.play("site", "--tags=ssh").ended()


def test_the_job_key_is_refused_from_another_address(lab):
    login = f"ssh -o BatchMode=yes -b %s {address('node2')} true"
    lab.node1.sh(login % address("node1"))
    assert "Permission denied" in lab.node1.attempt(login % login_address("node1")).stderr


def test_the_job_sshd_listens_only_on_the_cluster_address(lab):
    assert lab.node2.sh("ss -Hltn 'sport = 12345' | awk '{print $4}'") == f"{address('node2')}:12345"


def test_a_restart_of_the_job_sshd_ends_no_job(lab):
    assert lab.node1.sh("ssh node2 'systemctl restart ringup-sshd; sleep 1; echo alive'") == "alive"


@pytest.fixture(scope="module")
def ansible_on_head(lab):
    """ansible-core from pip, through the host's settings, and the collection."""
    collection = "/srv/collections/ansible_collections/ringup/cluster"
    lab.node1.install("python3-venv")
    lab.node1.sh(f"python3 -m venv /srv/venv; /srv/venv/bin/pip install -q ansible-core; mkdir -p {collection}")
    for name in ("plugins", "roles", "playbooks", "meta", "inventories"):
        lab.node1.put(ROOT / name, collection)
    lab.node1.sh("chmod -R a+rX /srv")
    return "cd /tmp; LC_ALL=C.UTF-8 ANSIBLE_COLLECTIONS_PATH=/srv/collections /srv/venv/bin/ansible-playbook"


@pytest.mark.slow
def test_the_local_inventory_passes_over_loopback(lab, ansible_on_head):
    inventory = "/srv/collections/ansible_collections/ringup/cluster/inventories/local"
    output = lab.node1.sh(f"{ansible_on_head} ringup.cluster.run_smoke -i {inventory}", user="admin")
    assert "mpi all-reduce, 2 ranks on localhost" in output
    assert "Verdict: PASS" in output
    assert '"address": "127.0.0.1"' in lab.node1.read("/tmp/reports/latest/report.json")


@pytest.mark.slow
def test_ansible_on_the_head_never_takes_the_job_sshd(lab, ansible_on_head):
    lab.node1.write("/tmp/ping.yml", "[{hosts: all, gather_facts: false, tasks: [{raw: 'true'}]}]")
    run = f"{ansible_on_head} /tmp/ping.yml -i node2, -vvvv --ssh-extra-args='-v -o BatchMode=yes'"
    output = lab.node1.attempt(run).stdout
    assert f"Connecting to node2 [{address('node2')}] port 22." in output
    assert "12345." not in output
