import os
import time

import pytest
from support import smi_reports

from plugins.module_utils._base import kernel_log, process_tree
from plugins.module_utils._base.commands import Outcome
from plugins.module_utils._checks.gpu_state import nvidia_smi
from plugins.module_utils._checks.health import reading


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Stand-ins for sysfs with three GPUs, and for nvidia-smi."""
    for index in range(3):
        folder = tmp_path / "pci" / smi_reports.bus(index)
        folder.mkdir(parents=True)
        for name, text in (("vendor", "0x10de\n"), ("class", "0x030200\n"), ("config", "abcd")):
            (folder / name).write_text(text)
    monkeypatch.setattr(nvidia_smi, "PCI_DEVICES", str(tmp_path / "pci"))
    monkeypatch.setattr(reading, "_in_container", lambda: False)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def answers(script):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho $$ >> {tmp_path}/calls\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return answers


def test_a_dead_gpu_is_lost_and_a_guests_is_not_ours(machine, tmp_path):
    (tmp_path / "report").write_text(smi_reports.report(smi_reports.gpu()))
    machine(f'[ "$1" != -q ] || cat {tmp_path}/report')
    (tmp_path / "pci/0000:01:00.0/config").write_bytes(b"\xff" * 64)
    (tmp_path / "pci/0000:02:00.0/driver").symlink_to("../../drivers/vfio-pci")
    gpus = reading.read_gpus(5)
    assert (len(gpus.cards), gpus.on_bus, gpus.lost) == (1, ["0000:00:00.0", "0000:01:00.0"], ["0000:01:00.0"])


def test_a_hang_ends_at_the_deadline_after_one_call(machine, tmp_path):
    machine("sleep 100")
    start, gpus = time.monotonic(), reading.read_gpus(0.5)
    assert (gpus.hangs, gpus.error) == (True, "nvidia-smi gave no answer within 0.5 s")
    assert time.monotonic() - start < 4
    assert len((tmp_path / "calls").read_text().split()) == 1


@pytest.mark.parametrize(
    ("state", "pending", "calls"), [("D", "0000000000000100", 0), ("D", "0" * 16, 1), ("Z", "0000000000000100", 1)]
)
def test_no_call_is_added_to_one_that_outlives_sigkill(machine, tmp_path, monkeypatch, state, pending, calls):
    status = f"Name:\tnvidia-smi\nState:\t{state}\nSigPnd:\t{'0' * 16}\nShdPnd:\t{pending}\n".encode()
    parts = {"comm": b"nvidia-smi\n", "status": status}
    monkeypatch.setattr(process_tree, "read", lambda pid, part: parts[part] if pid == 1 else b"")
    machine("true")
    assert (nvidia_smi.call("-q").timed_out, (tmp_path / "calls").exists()) == (not calls, bool(calls))


JOURNAL = """[    0.000000] a kernel: Linux
[   12.500000] a kernel: NVRM: one
                         NVRM: two
[   90.000000] a kernel: late
"""


@pytest.mark.parametrize(
    ("ring", "journal", "texts", "extent"),
    [
        ("5,0,0,-;Linux\n", "unasked", ["Linux"], "whole"),
        ("4,900,90000000,-;late\n", JOURNAL, ["Linux", "NVRM: one", "NVRM: two", "late"], "whole"),
        ("4,900,90000000,-;late\n", "", ["late"], "partial"),
        ("", JOURNAL, ["Linux", "NVRM: one", "NVRM: two", "late"], "whole"),
        ("", JOURNAL.partition("\n")[2], ["NVRM: one", "NVRM: two", "late"], "partial"),
        ("", "", [], "closed"),
    ],
)
def test_the_journal_has_what_the_ring_has_lost(tmp_path, monkeypatch, ring, journal, texts, extent):
    (tmp_path / "kmsg").write_text(ring)
    monkeypatch.setattr(kernel_log, "KMSG", str(tmp_path / "kmsg"))
    monkeypatch.setattr(kernel_log, "run", lambda *_, **__: Outcome(0, journal, ""))
    lines, found = kernel_log.since_boot(1)
    assert ([line.text for line in lines], found) == (texts, extent)


@pytest.mark.parametrize(
    ("journal", "kills"),
    [
        (Outcome(0, "", ""), 3),
        (Outcome(-9, "", "", timed_out=True), 3),
        (Outcome(0, JOURNAL, ""), 0),
    ],
    ids=["closed", "too slow", "read"],
)
def test_the_kernels_count_of_kills_serves_when_no_line_was_read(tmp_path, monkeypatch, journal, kills):
    monkeypatch.setattr(kernel_log, "KMSG", str(tmp_path / "absent"))
    monkeypatch.setattr(kernel_log, "run", lambda *_, **__: journal)
    monkeypatch.setattr(reading, "_in_container", lambda: False)
    monkeypatch.setattr(reading, "peek", {"/proc/vmstat": "pgfault 9\noom_kill 3"}.get)
    assert reading.read(False, 1, 1).oom.since_boot == kills
