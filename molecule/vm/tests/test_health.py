"""The passive checks on a real kernel: its log, its OOM killer, its clock, a file system that it stops, and a process
that it cannot kill. The GPUs' folders in sysfs and nvidia-smi are stand-ins."""

import json
import shlex
import time

import pytest
from support import standin_gpus as gpus

XID = "NVRM: Xid (PCI:0000:01:00): "
PLUG = """
for bus in 0000:00:00.0 0000:01:00.0; do
  mkdir -p /run/pci/$bus; cd /run/pci/$bus; echo 0x10de > vendor; echo 0x26b9 > device; echo 0x030200 > class
done
mount --bind /run/pci /sys/bus/pci/devices; chmod +x /usr/local/bin/nvidia-smi
"""
DISK = "truncate -s 16M /run/disk; mkfs.ext4 -qF /run/disk; mount -o loop,errors=remount-ro /run/disk /mnt"


@pytest.fixture(scope="module")
def node(lab):
    lab.play("site", "--tags=job_tools").ended()
    lab.node2.write("/usr/local/bin/nvidia-smi", gpus.NVIDIA_SMI.replace("loaded=", "loaded=VERSION #"))
    with lab.node2.broken(PLUG, "umount /sys/bus/pci/devices; rm /usr/local/bin/nvidia-smi"):
        yield lab.node2


def found(node, *flags, user="root"):
    done = node.attempt(shlex.join(["ringup", "health", "--json", *flags]), user)
    return {(one["id"], one["severity"]) for one in json.loads(done.stdout)["findings"]}


def log(node, line):
    node.sh(f"echo {shlex.quote(line)} > /dev/kmsg")


def test_xids_through_the_kernels_log(node):
    assert found(node) == set()
    log(node, f"{XID}31, pid=4711, name=python, Ch 00000008, intr 00000000. MMU Fault")
    assert found(node) == {("gpu-xid", "info")}
    log(node, f"{XID}79, GPU has fallen off the bus.")
    assert found(node) == {("gpu-off-bus", "error")}
    assert "GPU 1 (0000:01:00.0): since boot the kernel has logged Xid 79" in node.attempt("ringup health").stdout
    # Debian closes the log to other users.
    assert found(node, user="admin") == {("not-proven", "info")}
    log(node, "ringup notes a reset of 0000:01:00.0")
    assert found(node) == {("gpu-xid", "info"), ("gpu-off-bus", "info")}


def test_the_doctor_names_the_switch_and_the_clock_even_when_the_ring_has_lost_the_line(lab, node):
    log(node, "nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 12 LTSSM Fault Up")
    node.sh("for n in $(seq 400); do printf '%0900d\\n' $n > /dev/kmsg; done; journalctl --sync")
    assert not node.attempt("dmesg | grep SXid").stdout
    with lab.node3.broken("date -s '+10 minutes'", "date -s '-10 minutes'"):
        played = lab.play("doctor", ansible_become=True)
    log(node, "ringup notes a reset of 0000:05:00.0")
    assert ("nvlink-error", ["node2"]) in played.found(), played.output
    assert [hosts for kind, hosts in played.found("warning") if kind == "clock-skew"] == [["node3"]]


def test_a_file_system_that_the_kernel_stops(node):
    stop = "echo test > /sys/fs/ext4/$(basename $(findmnt -no SOURCE /mnt))/trigger_fs_error"
    with node.broken(f"{DISK}; {stop}", "umount /mnt"):
        assert ("disk-read-only", "warning") in found(node, user="admin")


def test_an_nvidia_smi_that_cannot_be_killed_is_not_called_again(node):
    """A write to a frozen file system waits as uninterruptibly as a call into a hung driver."""
    freeze = f"{DISK}; fsfreeze -f /mnt; echo ': > /mnt/file' > /run/standin-smi"
    with node.broken(freeze, "rm /run/standin-smi; fsfreeze -u /mnt; sleep 2; umount /mnt"):
        assert ("driver-hangs", "error") in found(node, "--timeout=3")
        start = time.monotonic()
        assert [("driver-hangs", "error") in found(node, "--timeout=300") for _ in range(3)] == [True] * 3
        assert time.monotonic() - start < 120
        assert node.sh("ps -C nvidia-smi -o state=").split() == ["D"]
    assert ("driver-hangs", "error") not in found(node)


def test_a_real_oom_kill(node):
    node.attempt("choom -n 1000 -- python3 -c 'print(len([b\"x\" * 2**26 for _ in range(1000)]))'")
    assert ("host-oom", "warning") in found(node)
    # With nothing cached, journalctl does not answer in time.
    node.sh("sync; echo 3 > /proc/sys/vm/drop_caches")
    assert ("host-oom", "info") in found(node, user="admin")
