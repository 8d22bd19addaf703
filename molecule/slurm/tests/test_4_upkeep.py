"""A node falls ill, is drained, sees its next job run elsewhere, is mended, and returns."""

import shlex
import statistics
import time

import pytest
from support.lab import NAMES, ROOT
from support.slurm import ERROR, WARNING, eventually, with_fault

INTERVAL = 10
METRICS = "/var/lib/node-metrics"
# A requeued job waits for the credential of its first start to end, which by default takes 120 s.
UPKEEP = {
    "ringup_drain": True,
    "ringup_metrics_dir": METRICS,
    "ringup_slurm_settings": {"AuthInfo": "cred_expire=20"},
}


def metrics(node):
    lines = node.read(f"{METRICS}/ringup.prom").splitlines()
    return dict(line.removeprefix("ringup_health_").rsplit(" ", 1) for line in lines if not line.startswith("#"))


def next_check(node):
    since = int(node.sh("date +%s"))
    eventually(lambda: int(metrics(node)["last_check_timestamp_seconds"]) > since + 1, 4 * INTERVAL)
    return metrics(node)


def returns(slurm, name):
    eventually(lambda: slurm.node(name)[0] == "idle", 8 * INTERVAL, lambda: slurm.node(name))


def seconds_to_start(node):
    timing = "for n in 1 2 3 4 5 6 7; do sleep 1.5; TIMEFORMAT=%R; time srun --nodelist=node2 true; done 2>&1"
    return statistics.median(float(line) for line in node.sh(timing, "alice").splitlines() if line[0].isdigit())


def test_the_check_before_a_job_adds_under_a_second(cluster, configure):
    without = seconds_to_start(cluster.node1)
    configure(ringup_health_interval=3600, **UPKEEP)
    with_check = seconds_to_start(cluster.node1)
    print(f"srun true took {without} s, and {with_check} s with the checks")
    assert with_check - without < 1


@pytest.mark.parametrize("sick", ["node2", "node1"])
def test_a_job_that_was_about_to_start_on_a_sick_node_runs_elsewhere(cluster, slurm, sick):
    """No interval's check comes in time, so it is the one before the job that finds the fault."""
    # The check after the last job may still be running.
    eventually(lambda: cluster.node1.sh("squeue --noheader") == "")
    with with_fault(getattr(cluster, sick), ERROR):
        job = slurm.submit("--nodes=2 --gpus-per-node=2", "srun hostname")
        slurm.reaches(job, "COMPLETED", 120)
        ran_on = sorted(line for line in slurm.output(job).splitlines() if line in NAMES)
        assert (slurm.job(job)["Restarts"], sorted({*ran_on})) == ("1", [name for name in NAMES if name != sick])
        state, reason = slurm.node(sick)
        assert (state, reason.startswith("ringup: gpu-ecc: GPU 1")) == ("drained", True), reason
    if sick == "node2":
        cluster.node1.sh("scontrol update nodename=node2 state=resume")


def test_it_returns_once_it_has_stayed_healthy(cluster, slurm, configure):
    configure(ringup_health_interval=INTERVAL, **UPKEEP)
    returns(slurm, "node1")
    assert configure(ringup_health_interval=INTERVAL, **UPKEEP).changed == dict.fromkeys(NAMES, 0)


def test_an_error_drains_within_one_interval_and_the_proof_tells_the_reason(cluster, slurm):
    with with_fault(cluster.node2, ERROR):
        start = time.monotonic()
        eventually(lambda: slurm.drained() == ["node2"], INTERVAL + 3)
        print(f"drained after {time.monotonic() - start:.1f} s")
        assert next_check(cluster.node2).items() >= {"drained": "1", 'verdict{verdict="fail"}': "1"}.items()
        played = cluster.play("run_smoke").failed(("gpu-ecc", ["node2"]))
        assert "ringup: gpu-ecc: GPU 1" in played.finding("drained")["evidence"]
        assert [one["hosts"] for one in played.report["allreduce"]] == [["node1", "node3"]] * 2
    start = time.monotonic()
    returns(slurm, "node2")
    print(f"back after {time.monotonic() - start:.1f} s")
    assert time.monotonic() - start > 2 * INTERVAL - 3


def test_neither_a_warning_nor_a_failure_of_the_check_drains(cluster, slurm):
    with (
        with_fault(cluster.node2, WARNING),
        cluster.node3.broken("chmod -x /opt/ringup/bin/ringup", "chmod +x /opt/ringup/bin/ringup"),
    ):
        assert next_check(cluster.node2)['verdict{verdict="warn"}'] == "1"
        assert sorted(cluster.node1.sh("srun -N3 hostname", "alice").split()) == NAMES
        assert slurm.drained() == []


def test_an_administrators_drain_stays(cluster, slurm):
    update = "scontrol update nodename=node3 state="
    with cluster.node1.broken(f"{update}drain reason=firmware", f"{update}resume"):
        with with_fault(cluster.node3, ERROR):
            next_check(cluster.node3)
        for _ in range(3):
            next_check(cluster.node3)
        assert slurm.node("node3") == ("drained", "firmware")


def test_the_ceiling_holds_when_all_nodes_fall_ill_at_once(cluster, slurm):
    with with_fault(cluster.node1, ERROR), with_fault(cluster.node2, ERROR), with_fault(cluster.node3, ERROR):
        eventually(lambda: sum(int(metrics(node)["held_by_ceiling"]) for node in cluster.nodes) == 2, 5 * INTERVAL)
        (name,) = slurm.drained()
        assert len(cluster.node1.sh("srun -N2 hostname", "alice").split()) == 2
    # This also clears its count.
    cluster.node1.sh(f"scontrol update nodename={name} state=resume")
    for node in cluster.nodes:
        next_check(node)
    eventually(lambda: not slurm.drained(), 8 * INTERVAL)


def test_a_node_that_keeps_failing_stays_out(cluster, slurm):
    for _ in range(3):
        with with_fault(cluster.node2, ERROR):
            eventually(lambda: slurm.drained() == ["node2"], 2 * INTERVAL)
        if "stays out" in slurm.node("node2")[1]:
            break
        returns(slurm, "node2")
    for _ in range(4):
        next_check(cluster.node2)
    assert (slurm.node("node2")[0], metrics(cluster.node2)["stays_out"]) == ("drained", "1")
    cluster.node1.sh(slurm.node("node2")[1].rpartition("until: ")[2])
    assert (next_check(cluster.node2)["drained"], slurm.drained()) == ("0", [])


@pytest.fixture
def exporter(cluster):
    node = cluster.node3
    # Only unpacked, so that no service starts.
    node.sh("mkdir -p /tmp/prometheus && cd /tmp/prometheus && apt-get -q update")
    names = node.sh("apt-cache pkgnames promtool").split()
    node.sh(
        f"cd /tmp/prometheus && apt-get -q download prometheus-node-exporter {'promtool' if names else 'prometheus'}"
    )
    node.sh("cd /tmp/prometheus && for deb in *.deb; do dpkg-deb -x $deb .; done")
    flags = "--web.listen-address=127.0.0.1:9100 --collector.disable-defaults --collector.textfile"
    program = "/tmp/prometheus/usr/bin/prometheus-node-exporter"
    start = f"systemd-run --unit=exporter --uid=nobody {program} {flags} --collector.textfile.directory={METRICS}"
    with node.broken(start, "systemctl stop exporter; rm -r /tmp/prometheus"):
        node.wait_for("ss -Hltn | grep -q :9100")
        yield node


def test_the_real_node_exporter_and_promtool_take_the_metrics_and_the_rules(exporter):
    scrape = "from urllib.request import urlopen; print(urlopen('http://127.0.0.1:9100/metrics').read().decode())"
    with with_fault(exporter, WARNING):
        next_check(exporter)
        lines = exporter.sh(f"/usr/bin/python3 -c {shlex.quote(scrape)}").splitlines()
        exporter.sh(f"/tmp/prometheus/usr/bin/promtool check metrics < {METRICS}/ringup.prom")
    assert {"node_textfile_scrape_error 0", 'ringup_health_findings{id="gpu-ecc",severity="warning"} 1'} <= set(lines)
    exporter.put(ROOT / "examples/prometheus", "/tmp/prometheus/rules")
    assert "SUCCESS" in exporter.sh("cd /tmp/prometheus/rules && ../usr/bin/promtool test rules alerts_test.yml")


def test_unsetting_the_variables_ends_the_checks(cluster, slurm, configure):
    configure()
    with with_fault(cluster.node2, ERROR):
        assert cluster.node1.sh("srun --nodelist=node2 hostname", "alice") == "node2"
    assert (cluster.node2.sh(f"ls {METRICS}"), slurm.drained()) == ("", [])
