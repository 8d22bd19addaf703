"""Real faults: each must fail the run, name its host, and leave nothing running."""

import contextlib
import re
import time

import pytest
from support import faults
from support.lab import NAMES, ONLY_SSH, address, podman

SMALL = {"ringup_max_bytes": 2**20}
HOSTS = [{"name": name} for name in NAMES]


@pytest.mark.parametrize("name", ["two-at-once", pytest.param("throttled-node", marks=pytest.mark.slow)])
def test_the_doctor_names_cause_and_host(lab, name):
    faults.check(lab, name)


def test_a_corrupted_sum_fails(lab):
    with faults.corrupted_sums(lab):
        played = lab.play("run_smoke", **SMALL).failed(("wrong-result", ["node3"]))
    assert [row["wrong"] for row in played.report["allreduce"][0]["rows"]] == [0, 0, 0, 0, 1]


@pytest.mark.slow
def test_a_firewalled_node_fails_within_the_deadline(lab):
    with lab.node2.filtered(ONLY_SSH):
        played = lab.play("run_smoke").failed(("firewall", ["node2"]))
    assert played.seconds < 60
    assert played.output.count("TCP is blocked") == 1
    lab.assert_nothing_left()


@pytest.mark.slow
def test_a_hung_launch_ends_its_own_processes_and_no_others(lab):
    bystander = "systemd-run --unit bystander /usr/local/bin/mpirun -H node1,node3 sleep 300"
    with lab.node1.broken(bystander, "systemctl stop bystander"):
        with lab.node2.filtered(ONLY_SSH):
            start = time.monotonic()
            result = lab.module("smoke_allreduce", hosts=HOSTS, timeout=8)
            assert time.monotonic() - start < 25
        assert (result["failed"], result["problem"]["kind"]) == (True, "hang")
        assert [node.attempt("pgrep -f '[r]ingup_run_id|[b]64decode'").stdout for node in lab.nodes] == [""] * 3
        assert lab.node3.host.process.filter(comm="sleep")
    lab.node3.sh("timeout 20 sh -c 'while pgrep -x orted; do sleep 0.5; done'")


@pytest.mark.slow
def test_a_world_that_lacks_a_host_fails(lab):
    with lab.node1.broken("sed -i.good /node3/d /etc/ringup/hostfile", "mv /etc/ringup/hostfile{.good,}"):
        played = lab.play("run_smoke", **SMALL).failed(("slots", ["node1"]))
        hosts = [{"name": name, "slots": 2 if name == "node2" else 1} for name in NAMES]
        alone = lab.module("smoke_allreduce", hosts=hosts, default_hostfile=True, max_bytes=2**10)
    assert "lacks the line of node3" in played.finding("slots")["evidence"]
    assert (alone["problem"]["hosts"], alone["allreduce"]["complete"]) == (["node3"], False)


@pytest.mark.slow
def test_a_held_port_is_named(lab):
    hold = "systemctl stop ringup-sshd; systemd-run --unit holder python3 -m http.server 12345; sleep 1"
    with lab.node2.broken(hold, "systemctl stop holder; systemctl start ringup-sshd"):
        pid = int(lab.node2.sh("systemctl show --value -p MainPID holder"))
        played = lab.play("run_smoke").failed(("port-in-use", ["node2"]))
        alone = lab.module("port_check", "node2", port=12345, require_free=True)
    assert f"python3 (pid {pid})" in played.finding("port-in-use")["evidence"]
    assert (alone["failed"], alone["free"], alone["listeners"][0]["pid"]) == (True, False, pid)


@pytest.mark.slow
def test_a_listener_ends_by_itself(lab):
    ports = lab.module("mesh_probe", state="listening", run_id="lonely01", address=address("node1"), lifetime=6)[
        "ports"
    ]
    assert lab.node1.host.socket(f"tcp://{address('node1')}:{ports['nccl']}").is_listening
    time.sleep(6)
    lab.assert_nothing_left()


@pytest.mark.slow
def test_the_administrator_gets_in_without_the_job_sshd_and_site_mends_it(lab):
    lab.node2.sh("systemctl stop ringup-sshd")
    lab.node2.connect()
    assert lab.node2.sh("hostname") == "node2"
    lab.play("run_smoke").failed(("ssh-port", ["node2"]))
    lab.node3.sh("rm /etc/ringup/ssh/keys/root.key")
    lab.play("run_smoke").failed(("ssh-port", ["node2"]), ("ssh-key-missing", ["node3"]))
    lab.play("site", **SMALL).passed()


@pytest.mark.slow
def test_a_second_proof_in_one_playbook_looks_again(lab):
    def play(*tasks):
        return {"hosts": "cluster", "gather_facts": False, "tasks": list(tasks)}

    prove = play({"import_role": {"name": "ringup.cluster.smoke"}})
    line = "export OMPI_MCA_plm_rsh_agent=false"
    spoil = {"shell": f"echo {line} >> /root/.bashrc", "become": True, "when": "inventory_hostname == 'node3'"}
    with lab.node3.broken("cp /root/.bashrc /root/good", "mv /root/good /root/.bashrc"):
        played = lab.play([{"import_playbook": "ringup.cluster.run_smoke"}, prove, play(spoil), prove], **SMALL)
    assert re.findall(r"Verdict: (\w+)", played.output) == ["PASS", "PASS", "FAIL"], played.output


def lists(lab, nodes):
    paths = ("hostfile", "ssh/known_hosts", "ssh/authorized_keys/root", "roster.json", "../hosts")
    return [[node.read(f"/etc/ringup/{path}") for path in paths] for node in nodes]


@pytest.mark.slow
def test_a_limited_run_shrinks_nothing(lab):
    before = lists(lab, lab.nodes)
    played = lab.play("site", "--limit=node2", **SMALL)
    assert (played.status, played.report["verdict"]) == (0, "warn"), played.output
    assert played.found("warning") == [("not-proven", ["node1", "node3"])]
    assert lists(lab, lab.nodes) == before


@pytest.mark.slow
@pytest.mark.parametrize("index", [0, 2], ids=["head", "worker"])
def test_a_node_that_is_down_fails_the_run_and_shrinks_nothing(lab, index):
    down = lab.nodes[index]
    others = [node for node in lab.nodes if node is not down]
    before = lists(lab, others)
    with lab.stopped(down):
        lab.play("run_smoke").failed(("node-unreachable", [down.name]))
        played = lab.play("site", ringup_lab_node=False).failed(("node-unreachable", [down.name]))
        assert played.report["allreduce"] == []
        assert lists(lab, others) == before
    lab.assert_nothing_left()


@pytest.mark.slow
def test_a_failed_task_sets_the_exit_status_under_any_tags(lab):
    with lab.node2.broken("sed -i.good '/^# END/d' /etc/nccl.conf", "mv /etc/nccl.conf{.good,}"):
        assert lab.play("site", "--tags=nccl").failed(("task-failed", ["node2"])).output.count("damaged") == 1


# Last, since the node starts its listener when it thaws.
@pytest.mark.slow
def test_a_node_that_freezes_after_the_survey_gets_no_other_accused(lab):
    with contextlib.ExitStack() as stack, lab.running("run_smoke", **SMALL) as run:
        run.wait_for("Survey the job container")
        podman("pause", lab.node3.container)
        stack.callback(podman, "unpause", lab.node3.container)
    run.played.failed(("node-unreachable", ["node3"]))
