import pytest
from support.jobs import User, by_rank
from support.lab import NAMES, ONLY_SSH, ROOT, address, login_address

SMALL = {"ringup_max_bytes": 2**20}


def test_the_nodes_are_what_the_scenario_claims(lab):
    assert "Open MPI) 5." in lab.node1.sh("mpirun --version")
    assert lab.node1.attempt("touch /shared/alice/by-root").rc != 0
    lab.node1.sh("touch mark", user="alice")
    lab.node2.sh("rm mark", user="alice")


@pytest.mark.parametrize("user", ["alice", "bob"])
def test_job_users_need_no_flags(lab, user):
    for node in (lab.node1, lab.node3):
        assert sorted(node.sh("mpirun hostname", user).split()) == NAMES
    assert lab.node1.sh("ssh node2 id -un", user) == user
    most = lab.node1.sh("awk '/open files/ {print $5}' /proc/1/limits")
    assert lab.node1.sh("mpirun sh -c 'ulimit -Sn'", user).split() == [most] * 3
    assert lab.node1.sh("ls -A", user) == ""


def test_ringup_under_open_mpi_5_in_a_shared_home(lab):
    alice = User(lab, "alice")
    said = alice.sh("mkdir work; cd work; A=b ringup run --push sh -c 'echo $RANK $A $PWD'")
    assert by_rank(said) == [[f"{rank} b /shared/alice/work"] for rank in range(3)]
    assert alice.attempt("ringup run sh -c '[ $RANK != 2 ] || exit 7; sleep 300'").rc == 7
    ours = alice.sh("ringup run --detach --per-node sleep 301")
    plain = alice.start("mpirun sh -c 'echo begun; exec sleep 302'", "begun")
    assert "RINGUP_SECRET" not in lab.node1.sh("ps -eww -o args")
    listed = [(one["id"], one["nodes"]) for one in alice.ps(lab.node2)["jobs"]]
    assert listed == [(job, dict.fromkeys(NAMES, 1)) for job in (ours, f"node1-{plain}")]
    alice.sh(f"ringup stop {ours} && ringup stop", lab.node3)
    alice.assert_nothing_runs()


def test_open_mpi_5_gives_each_rank_the_callers_python(lab):
    active = "python3 -m venv --without-pip /tmp/venv; . /tmp/venv/bin/activate"
    for command in ("python3 -V", "sh -c 'python3 -V'"):
        assert "/tmp/venv/bin/python3 is missing" in lab.node1.attempt(f"{active}; mpirun {command}", "alice").stderr
    assert lab.node1.sh("mpirun python3 -c 'print(1)'", "alice").split() == ["1"] * 3


def test_a_users_own_hosts_win_over_the_hostfile(lab):
    assert lab.node1.sh("mpirun -H node3 hostname", "alice") == "node3"


def test_the_parameters_count_despite_a_file_without_a_final_newline(lab):
    assert "10.213.3.0/24" in lab.node1.sh("ompi_info --parsable --param btl tcp --level 9 | grep if_include:value")
    daemon = lab.node1.sh("mpirun -H node2 pgrep -a prted", "alice")
    assert (address("node1") in daemon, login_address("node1") in daemon) == (True, False)


def test_nothing_changes_for_a_third_user(lab):
    assert set(lab.node1.sh("mpirun hostname", "carol").split()) == {"node1"}
    assert "ringup" not in lab.node1.sh("env; mpirun -np 1 env; ssh -G node2", "carol")
    assert lab.node1.sh("ulimit -Sn", "carol") == "1024"


@pytest.mark.parametrize("user", ["carol", "root"])
def test_the_job_sshd_lets_nobody_else_in(lab, user):
    assert (
        "Permission denied" in lab.node1.attempt(f"ssh -F /etc/ringup/ssh/ssh_config {user}@node2 true", "alice").stderr
    )
    assert lab.node1.attempt("cat /etc/ringup/ssh/keys/alice.key", "carol").rc != 0


def test_the_smoke_test_finds_its_user_in_the_roster(lab):
    lab.play("run_smoke", inventory=[ROOT / "molecule/shared/inventory"]).passed()


def test_a_hung_launch_leaves_nothing(lab):
    with lab.node2.filtered(ONLY_SSH):
        result = lab.module("smoke_allreduce", hosts=[{"name": name} for name in NAMES], user="alice", timeout=8)
    assert result["problem"]["kind"] == "hang"
    lab.assert_nothing_left()


def test_a_second_users_settings_in_a_shared_home_are_tried_from_each_node(lab):
    path = "/shared/bob/.openmpi/mca-params.conf"
    lab.node1.sh(f"mkdir .openmpi; echo 'mpi_yield_when_idle = 1' > {path}", "bob")
    try:
        lab.play("run_smoke", **SMALL).passed()
        lab.node1.sh(f"echo 'btl = self' >> {path}", "bob")
        played = lab.play("run_smoke", **SMALL).failed(("mpi-settings", NAMES))
    finally:
        lab.node1.sh("rm -r .openmpi", "bob")
    assert path in played.finding("mpi-settings")["evidence"]
    lab.assert_nothing_left()


def test_a_differing_uid_is_refused(lab):
    with lab.node3.broken(
        "sed -i s/^bob:x:2002/bob:x:2012/ /etc/passwd", "sed -i s/^bob:x:2012/bob:x:2002/ /etc/passwd"
    ):
        assert "2012 on node3" in lab.play("site").failed(("job-user", ["node3"])).output


def test_jobs_can_use_the_sites_sshd_and_leave_it_again(lab):
    own = "# bob's own line"
    lab.node1.sh(f'mkdir -m 700 .ssh; printf %s "{own}" > .ssh/authorized_keys', "bob")
    forbid = "echo 'DenyUsers bob' > /etc/ssh/sshd_config.d/deny.conf"
    with lab.node2.broken(forbid, "rm /etc/ssh/sshd_config.d/deny.conf"):
        assert "DenyUsers" in lab.play("site", ringup_ssh_port=22).failed(("ssh-key-missing", ["node2"])).output

    lab.play("site", ringup_ssh_port=22, **SMALL).passed()
    assert lab.node1.sh("ssh node2 printenv SSH_CONNECTION", "bob").split()[2:] == [address("node2"), "22"]
    keys = lab.node3.sh("cat .ssh/authorized_keys", "bob")
    assert (keys.splitlines()[0], keys.count("BEGIN"), keys.count("from=")) == (own, 1, 3)
    assert not lab.node1.host.service("ringup-sshd").is_running
    assert set(lab.play("site", ringup_ssh_port=22, **SMALL).passed().changed.values()) == {0}

    lab.play("site", **SMALL).passed()
    assert lab.node3.sh("cat .ssh/authorized_keys", "bob") == own


def test_remove_gives_the_homes_back(lab):
    lab.play("site", ringup_ssh_port=22, **SMALL).passed()
    lab.assert_remove_leaves_no_trace()
    assert lab.node3.sh("cat .ssh/authorized_keys", "bob") == "# bob's own line"
