import struct
import sys

import pytest
from support.rdma import DOWN, infiniband, roce

from plugins.module_utils._base.commands import Outcome
from plugins.module_utils._base.parallel import within
from plugins.module_utils._checks.job_view import job, machine, visit
from plugins.module_utils._checks.rdma.model import Kind


def test_a_view_of_this_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://user:hunter2@127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.0/8")
    (tmp_path / "a").write_text("a")
    files = [str(tmp_path / name) for name in "ab"]
    questions = {"members": {"localhost": "127.0.0.1"}, "prefix": None, "pythons": [sys.executable], "files": files}
    here = {"host": "me", "login": "", "python": sys.executable, "libraries": ["libc.so.6", "libnone.so"]}
    view = visit.views([here], questions, None, None)["me"]["view"]
    assert (view["loopback"], view["proxied"], "hunter2" in str(view)) == (["localhost"], ["localhost"], False)
    assert [bool(one["error"]) for one in (*view["libraries"].values(), *view["files"].values())] == [False, True] * 2
    assert view["pythons"][sys.executable]["packages"]["pytest"] == pytest.__version__


def test_nccl_keeps_the_first_value():
    files = {"user": "NCCL_A=1\n#NCCL_C=0", "system": "NCCL_A=2\nNCCL_B=2\nNCCL_C=3 \nNCCL_C=4"}
    found = job.nccl_settings({"NCCL_B": "0", "HOME": "/"}, files)
    assert {name: value for name, (value, _) in found.items()} == {"NCCL_A": "1", "NCCL_B": "0", "NCCL_C": "3 "}


def config(control):
    """A PCI configuration space in which ACS follows another capability."""
    return bytes(0x100) + struct.pack("<I", 0x140 << 20 | 1).ljust(0x40, b"\0") + struct.pack("<IHH", 13, 0, control)


def test_acs_counts_at_switches_and_only_where_it_redirects(tmp_path):
    folder = tmp_path
    for name, data in (("root", config(0x1D)), ("up", config(1)), ("down", config(0x1D)), ("gpu", b"")):
        folder /= name
        folder.mkdir()
        (folder / "config").write_bytes(data)
    assert machine.acs_bridges([str(folder)]) == ["down"]
    assert not machine.redirects(config(0x1D)[:64])


def test_only_active_ports_that_join_nodes_count(monkeypatch):
    ports = [roce(0, 1), roce(1, 1, gids={}), infiniband(2), infiniband(3, **DOWN), roce(4, 1, kind=Kind.OTHER)]
    monkeypatch.setattr(machine.sysfs, "ports", lambda: ports)
    found = machine.machine([])
    assert found.rdma_ports == ["mlx5_0:1", "mlx5_1:1", "mlx5_2:1"]
    assert found.roce_gids == {"mlx5_0:1": {"3": "10.100.0.2"}, "mlx5_1:1": {}}


def test_an_error_in_one_of_many_calls_is_not_taken_for_slowness():
    with pytest.raises(ZeroDivisionError):
        within(5, lambda number: 1 / number, [1, 0])


@pytest.mark.parametrize(("root_vendor", "judged"), [("0x8086", True), ("0x10de", False)])
def test_acs_and_the_iommu_are_left_alone_on_grace(tmp_path, monkeypatch, root_vendor, judged):
    """The path and the ACS bits are those that rdma-core's rdma_topo wants for ConnectX-8's Data Direct."""
    folder = tmp_path
    path = [("root", root_vendor, 0b11100), ("up", "0x15b3", 0), ("down", "0x15b3", 0b10101), ("gpu", "0x10de", 0)]
    for name, vendor, control in path:
        folder /= name
        folder.mkdir()
        (folder / "config").write_bytes(config(control))
        (folder / "vendor").write_text(f"{vendor}\n")
    (folder / "iommu_group").mkdir()
    (folder / "iommu_group/type").write_text("DMA-FQ\n")
    (tmp_path / "0009:01:00.0").symlink_to(folder)
    monkeypatch.setattr(machine.nvidia_smi, "PCI_DEVICES", str(tmp_path))
    monkeypatch.setattr(machine, "on_metal", lambda _: True)
    monkeypatch.setattr(machine, "which", lambda _: None)
    found = machine.machine(["0009:01:00.0"])
    assert (found.iommu_translates, found.acs_bridges) == ((True, ["down"]) if judged else (False, []))


@pytest.mark.parametrize(
    ("cpuinfo", "detected", "metal"),
    [
        ("flags\t\t: fpu hypervisor avx\n", "", False),
        ("flags\t\t: fpu avx\n", "", True),
        ("Features\t: fp asimd\n", "amazon\n", False),
        ("Features\t: fp asimd\n", "none\n", True),
        ("Features\t: fp asimd\n", "", False),
    ],
)
def test_a_guest_on_arm_is_not_taken_for_metal(monkeypatch, cpuinfo, detected, metal):
    monkeypatch.setattr(machine, "run", lambda *_: Outcome(1, detected, ""))
    assert machine.on_metal(cpuinfo) == metal
