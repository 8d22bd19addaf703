import time

import pytest

from plugins.module_utils._base import mounts
from plugins.module_utils._checks.health.file_systems import has_failed, read_only
from plugins.module_utils._checks.health.model import Disk, Reading
from plugins.module_utils._checks.rdma.model import Kind, Port
from plugins.plugin_utils._diagnosis.health.clocks import Offset, clock_findings
from plugins.plugin_utils._diagnosis.health.host import disk_findings, port_findings

UP, UNCABLED = Port("mlx5_0", gbits=400), Port("mlx5_1", state="DOWN", physical_state="Polling")
LOST = Port("mlx5_1", state="DOWN", physical_state="Polling", counters={"link_downed": 1})
UNMANAGED = Port("mlx5_1", state="INIT")


@pytest.mark.parametrize(
    ("ports", "expect", "told"),
    [
        ([UP, UNCABLED, Port("mlx5_9", kind=Kind.OTHER, state="INIT")], {}, []),
        ([UP, LOST], {}, [("rdma-port-down", "error")]),
        ([UP, LOST], {"rdma_ports": 1}, [("rdma-port-down", "warning")]),
        ([LOST], {"rdma_ports": 0}, []),
        ([UP, UNCABLED], {"rdma_ports": 2}, [("rdma-port-down", "error")]),
        ([UP, UNMANAGED], {"rdma_ports": 2}, [("rdma-port-down", "warning")]),
        ([UP, Port("mlx5_1", gbits=200)], {"rdma_ports": 2, "rdma_gbits": 400}, [("slow-rail", "error")]),
        ([UP, Port("mlx5_1", gbits=25)], {"rdma_ports": 1, "rdma_gbits": 400}, []),
    ],
)
def test_a_nodes_own_view_of_its_ports(ports, expect, told):
    assert [(one.id, one.severity) for one in port_findings("a", ports, expect)] == told


def mount(point, options, kind, own):
    return f"30 1 999:1 / {point} {options},relatime shared:1 - {kind} /dev/sda1 {own},errors=remount-ro\n"


@pytest.mark.parametrize(
    ("line", "fstab", "found"),
    [
        (mount("/", "rw", "ext4", "ro"), "", [Disk("/", True)]),
        (mount("/data", "rw", "ext4", "rw,emergency_ro"), "", [Disk("/data")]),
        (mount("/data", "ro", "xfs", "ro"), "UUID=1 /data xfs defaults 0 0", [Disk("/data")]),
        (mount("/data", "ro", "xfs", "ro"), "UUID=1 /data xfs ro,noatime 0 0", []),
        (mount("/data", "ro", "xfs", "rw"), "UUID=1 /data xfs defaults 0 0", []),
        (mount("/snap/core/1", "ro", "squashfs", "ro"), "", []),
        (mount("/tmp", "ro", "tmpfs", "ro"), "", [Disk("/tmp", True)]),
    ],
)
def test_only_what_should_be_writable_is_told(line, fstab, found):
    assert read_only(mount("/", "rw", "ext4", "rw") + line, fstab) == found


@pytest.mark.parametrize(
    ("age", "option", "failed"), [(1, "remount-ro", True), (1, "continue", False), (10**9, "remount-ro", False)]
)
def test_an_ext4_that_has_stopped_without_showing_it(tmp_path, age, option, failed):
    files = {
        "sys/fs/ext4/sda1/last_error_time": int(time.time()) - age,
        "proc/fs/ext4/sda1/options": f"rw\nerrors={option}",
        "sys/dev/block/sda1": "",
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(f"{text}\n")
    (tmp_path / "sys/dev/block/999:1").symlink_to("sda1")
    assert has_failed(next(mounts.parse(mount("/", "rw", "ext4", "rw"))), str(tmp_path)) == failed


def test_a_full_file_server_is_no_nodes_fault():
    (finding,) = disk_findings("a", Reading(full_disks=[Disk("/home", True, "files:/home")]))
    assert (finding.severity, finding.hosts) == ("warning", [])


@pytest.mark.parametrize(
    ("offsets", "asker_is_node", "told"),
    [
        pytest.param([(0, 1), (-1, 0), (94, 95)], False, [(["2"], "at least 94 s ahead of")], id="one is ahead"),
        pytest.param(
            [(0, 1), (-61, -60)], False, [(["1"], "at least 60 s behind")], id="the controller decides between two"
        ),
        pytest.param([(500, 501)] * 3, False, [], id="the controller is off"),
        pytest.param([(0, 1), (0, 1), (-30, 40)], False, [], id="a slow visit"),
        pytest.param([(0, 0.1), (0, 0.1), (1.5, 1.6)], False, [], id="a small difference"),
        pytest.param([(100, 101), (200, 201)], False, [([], "disagree")], id="no majority"),
        pytest.param([(0, 0), (50, 51)], True, [([], "disagree")], id="a node and one peer"),
    ],
)
def test_clocks(offsets, asker_is_node, told):
    findings = list(clock_findings({str(at): Offset(*one) for at, one in enumerate(offsets)}, asker_is_node))
    assert [one.hosts for one in findings] == [hosts for hosts, _ in told]
    assert all(words in one.evidence for one, (_, words) in zip(findings, told, strict=True))
