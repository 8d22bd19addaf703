"""The passive checks, on a node and before a proof."""

import contextlib
import json
import shlex
import statistics
import time

import pytest
from support import smi_reports
from support import standin_gpus as gpus

LOST = "echo 'Unable to determine the device handle for GPU1: 0000:01:00.0: Unknown Error'; exit 255"


def health(node, *flags, user="root"):
    done = node.attempt(shlex.join(["ringup", "health", "--json", *flags]), user)
    told = json.loads(done.stdout)
    assert done.rc == ["pass", "warn", "fail"].index(told["verdict"])
    return told


def seconds_of(node):
    timing = "for n in 1 2 3 4 5; do TIMEFORMAT=%R; time ringup health >/dev/null; done 2>&1"
    seconds = list(map(float, node.sh(timing).split()))
    print(f"ringup health took {seconds}")
    return statistics.median(seconds)


def found(told):
    return [(one["id"], one["severity"]) for one in told["findings"]]


def holding(node, path, text):
    return node.broken(f"printf %s {shlex.quote(text)} > {path}", f"rm {path}")


def second_gpu_has(node, **changes):
    cards = [smi_reports.gpu(0, host=node.name), smi_reports.gpu(1, changes, host=node.name)]
    return holding(node, "/run/standin-smi.xml", smi_reports.report(*cards))


@contextlib.contextmanager
def logged(node, line):
    with node.broken(f"echo {shlex.quote(f'4,1,1000,-;{line}')} >> /dev/kmsg", "sed -i '2,$d' /dev/kmsg"):
        yield


def test_a_healthy_node_passes_within_a_second(cluster):
    told = health(cluster.node2)
    assert (told["findings"], len(told["gpus"]), told["clock_compared_with"]) == ([], 2, ["node1", "node3"])
    assert seconds_of(cluster.node2) < 1


def test_a_frozen_peer_does_not_hold_it_up(cluster):
    with cluster.node1.filtered("iifname eth1 drop"):
        assert seconds_of(cluster.node2) < 1
        assert health(cluster.node2)["clock_compared_with"] == ["node3"]


def test_any_user_sees_all_but_the_log(cluster):
    with second_gpu_has(cluster.node2, **{"remapped_rows/remapped_row_pending": "Yes"}):
        assert found(health(cluster.node2, user="admin")) == [("gpu-ecc", "warning"), ("not-proven", "info")]


def test_a_gpu_with_an_error_is_named_and_gets_no_rank(cluster):
    with second_gpu_has(cluster.node2, **{"remapped_rows/remapped_row_failure": "Yes"}):
        assert found(health(cluster.node2)) == [("gpu-ecc", "error")]
        played = cluster.play("run_smoke").failed(("gpu-ecc", ["node2"]))
    finding = played.finding("gpu-ecc")
    assert (finding["evidence"].startswith("GPU 1 (0000:01:00.0): "), finding["fix"][:7]) == (True, "Replace")
    assert played.report["allreduce"][1]["hosts"] == ["node1", "node3", "node4"]


def test_a_gpu_off_the_bus_is_not_told_as_a_missing_driver(cluster):
    with holding(cluster.node3, "/run/standin-smi", LOST):
        assert found(health(cluster.node3)) == [("gpu-off-bus", "error")]
        played = cluster.play("doctor").failed(("gpu-off-bus", ["node3"]))
    assert played.finding("gpu-off-bus")["evidence"].startswith("GPU 1 (0000:01:00.0): ")
    assert played.found("warning") == []


def test_a_gpu_that_has_left_pci_is_missed(cluster):
    folder = gpus.BASE / "node3/pci/0000:01:00.0"
    folder.rename(gpus.BASE / "away")
    try:
        assert found(health(cluster.node3)) == [("gpu-missing", "error")]
        played = cluster.play("run_smoke").failed(("gpu-missing", ["node3"]))
        assert "It lacks GPU 1 (0000:01:00.0)." in played.finding("gpu-missing")["evidence"]
    finally:
        (gpus.BASE / "away").rename(folder)


def test_a_hung_nvidia_smi_is_a_finding_and_leaves_no_process(cluster):
    node = cluster.node2
    with holding(node, "/run/standin-smi", "sleep 1000"):
        start = time.monotonic()
        assert found(health(node, "--timeout=2")) == [("driver-hangs", "error")]
        assert time.monotonic() - start < 4
        played = cluster.play("doctor").failed(("driver-hangs", ["node2"]))
        assert not node.attempt("pgrep -x 'nvidia-smi|sleep'").stdout
    print(f"The doctor took {played.seconds:.0f} s")
    assert played.seconds < 180
    assert played.report["allreduce"][1]["hosts"] == ["node1", "node3", "node4"]


def test_the_sites_table_reaches_the_node(cluster):
    node = cluster.node4
    with logged(node, "NVRM: Xid (PCI:0000:01:00): 31, pid=4711, name=python, Ch 00000008, intr 00000000. MMU Fault"):
        assert found(health(node)) == [("gpu-xid", "info")]
        cluster.play("site", "--skip-tags=packages", ringup_xid_actions={31: "reboot"}).failed(("gpu-xid", ["node4"]))
        assert found(health(node)) == [("gpu-xid", "error")]
        cluster.play("site", "--skip-tags=packages").passed()
        assert found(health(node)) == [("gpu-xid", "info")]


@pytest.mark.parametrize(
    ("point", "fault", "told"),
    [
        ("/var/tmp", "cat /dev/zero > /var/tmp/large || true", ("disk-full", "error")),
        ("/mnt", "cat /dev/zero > /mnt/large || true", ("disk-full", "warning")),
        ("/var/tmp", "mount -o remount,ro /var/tmp", ("disk-read-only", "error")),
    ],
)
def test_disks(cluster, point, fault, told):
    with cluster.node1.broken(f"mount -t tmpfs -o size=20m test {point}; {fault}", f"umount {point}"):
        assert found(health(cluster.node1)) == [told]
