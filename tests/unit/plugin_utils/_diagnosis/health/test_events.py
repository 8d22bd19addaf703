"""From the kernel's lines and the GPUs' present state to what is told."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.lab import ROOT
from support.smi_reports import A100, H100, V100, bus, gpu, report

from plugins.module_utils._base.kernel_log import Line
from plugins.module_utils._checks.health.kernel_events import events_in, oom_kills_in
from plugins.module_utils._checks.health.model import Gpus, OomKills, Reading
from plugins.module_utils._checks.health.smi_report import cards_in
from plugins.plugin_utils._diagnosis.explain.xids import XIDS, Action
from plugins.plugin_utils._diagnosis.health.faults import findings_of
from plugins.plugin_utils._diagnosis.health.node import gpu_faults, node_findings

SAMPLE = ROOT.parent / "shared/samples/hardware/kernel-log-xid-119.txt"
NOTE = "ringup notes a reset of 0000:01:00.0"
LOADED = "NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  580.95.05  Release Build"
SWITCH = "nvidia-nvswitch3: SXid (PCI:0000:05:00.0): "
UNCORRECTED = {"ecc_errors/volatile/dram_uncorrectable": "1"}


def xid(number, text="pid=4711, name=python, Ch 00000008"):
    return f"NVRM: Xid (PCI:0000:01:00): {number}, {text}"


def recovery(old, new):
    return xid(154, f"GPU recovery action changed from {old} to {new}")


ASKS, CLEARED = recovery("0x0 (None)", "0x1 (GPU Reset Required)"), recovery("0x1 (GPU Reset Required)", "0x0 (None)")


def findings(*texts, model=V100, changes=(), shown=2, site=None, fresh=False):
    cards = cards_in(report(*[gpu(0, model=model), gpu(1, changes, model)][:shown]))
    reading = Reading(Gpus(cards, [bus(0), bus(1)]), events_in(Line(0, text) for text in texts))
    faults = gpu_faults(reading, site or {}, reading.events if fresh else ())
    return findings_of("a", reading.gpus, faults) + node_findings("a", reading, site or {})


def told(*texts, **options):
    return [(one.id, one.severity) for one in findings(*texts, **options)]


@pytest.mark.parametrize("number", [n for n, one in XIDS.items() if one.action in (Action.MEND_PROGRAM, Action.NONE)])
def test_an_applications_xid_never_condemns(number):
    assert told(*[xid(number)] * 500, xid(45), fresh=True) == [("gpu-xid", "info")] * 2


@pytest.mark.parametrize("number", [number for number, one in XIDS.items() if one.condemns_node])
def test_a_hardware_xid_names_its_gpu_and_ends_with_a_reset(number):
    (finding,) = findings(xid(number), changes={"ecc_errors/volatile/double_bit/total": "N/A"})
    assert (finding.severity, finding.evidence[:22]) == ("error", "GPU 1 (0000:01:00.0): ")
    assert "reboot" in finding.fix.lower()
    for sign in (NOTE, LOADED, CLEARED):
        assert [severity for _, severity in told(xid(number), sign)] == ["info"]
    assert [severity for _, severity in told(xid(number), NOTE, xid(number), fresh=True)] == ["error"]


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        ([xid(119), NOTE.replace(":01:", ":00:")], {}, [("gsp-timeout", "error")]),
        ([xid(119)], {"model": H100}, [("gsp-timeout", "warning")]),
        ([xid(119)], {"model": A100}, [("gsp-timeout", "warning")]),
        ([xid(119)], {"model": H100, "fresh": True}, [("gsp-timeout", "error")]),
        ([xid(79)], {"model": H100}, [("gpu-off-bus", "error")]),
        ([xid(48)], {"model": H100}, [("gpu-ecc", "info")]),
        ([xid(48)], {"model": H100, "changes": UNCORRECTED}, [("gpu-ecc", "warning"), ("gpu-ecc", "error")]),
        ([ASKS], {"model": H100}, [("gpu-xid", "info")]),
        ([xid(62), ASKS], {"model": H100}, [("gpu-xid", "info")] * 2),
        ([ASKS, xid(74)], {"model": H100}, [("gpu-xid", "info"), ("nvlink-error", "warning")]),
        ([ASKS], {}, [("gpu-xid", "error")]),
        ([xid(999)], {}, [("gpu-xid", "warning")]),
        ([xid(145, "RLW_REMAP Nonfatal XC0 i0 Link 02")], {}, [("nvlink-error", "info")]),
        ([xid(149, "NETIR_INT  Fatal   XC0 i0 Link -1")], {}, [("nvlink-error", "error")]),
        ([xid(119)], {"site": {"119": "ignore"}}, []),
        ([xid(119)], {"site": {"119": "warn"}}, [("gsp-timeout", "warning")]),
        ([xid(94)], {"site": {"94": "reset"}, "model": H100}, [("gpu-ecc", "error")]),
        ([xid(94), NOTE], {"site": {"94": "replace"}}, [("gpu-ecc", "error")]),
        ([f"{SWITCH}12028, Non-fatal, Link 32 egress non-posted PRIV error"], {}, [("nvlink-error", "info")]),
        ([f"{SWITCH}20034, Fatal, Link 12", f"{SWITCH}20034, Severity 1"], {}, [("nvlink-error", "error")]),
        ([f"{SWITCH}20034, Fatal, Link 12", f"{SWITCH}20034, Non-fatal, Link 1"], {}, [("nvlink-error", "error")]),
        ([f"{SWITCH}20034, Fatal, Link 12", LOADED], {}, [("nvlink-error", "info")]),
        ([f"{SWITCH}20034, Fatal, Link 12"], {"site": {"20034": "ignore"}}, []),
        ([f"audit: name={xid(79)}", f"a[7]: segfault in {NOTE}"], {}, []),
    ],
)
def test_what_the_log_still_calls_for(lines, options, expected):
    assert told(*lines, **options) == expected


@pytest.mark.parametrize(
    "lines",
    [
        [xid(79, "GPU has fallen off the bus."), "NVRM: GPU 0000:01:00.0: GPU has fallen off the bus.", ASKS],
        ["NVRM: GPU at 0000:01:00.0 has fallen off the bus."],
        [
            "NVRM: The NVIDIA GPU 0000:01:00.0",
            "NVRM: (PCI ID: 10de:26b5) installed in this system has",
            "NVRM: fallen off the bus and is not responding to commands.",
            LOADED,
        ],
    ],
)
def test_a_gpu_that_fell_off_the_bus_is_told_once(lines):
    (finding,) = findings(*lines, shown=1)
    assert (finding.id, finding.severity, finding.evidence[:22]) == ("gpu-off-bus", "error", "GPU 1 (0000:01:00.0): ")


def test_a_gpu_that_only_pci_shows_is_named():
    (finding,) = findings(shown=1)
    assert (finding.id, finding.severity, finding.evidence[:22]) == ("gpu-missing", "warning", "GPU 1 (0000:01:00.0): ")


@pytest.mark.skipif(not SAMPLE.exists(), reason="The real capture is not here.")
def test_a_real_log():
    (event,) = events_in(Line(0, line.partition("] ")[2]) for line in SAMPLE.read_text().splitlines())
    assert (event.number, event.bus, event.count, event.reset_since) == (119, "0000:9b:00.0", 5, False)


@given(st.lists(st.tuples(st.sampled_from([13, 48, 119, 500]), st.text(max_size=20))))
def test_each_line_is_counted_under_its_number(lines):
    counts = {one.number: one.count for one in events_in(Line(0, xid(*line)) for line in lines)}
    assert counts == {number: sum(n == number for n, _ in lines) for number, _ in lines}


def test_only_the_whole_nodes_lack_of_memory_counts():
    kill = "ut of memory: Killed process 7 (py thon) total-vm:9kB, anon-rss:1kB"
    lines = [Line(10, f"O{kill}"), Line(5000, f"Memory cgroup o{kill}"), Line(5000, f"O{kill}")]
    assert oom_kills_in(lines, now=6000) == OomKills(2, 1, "py thon")
    for now, severity in ((6000, "warning"), (9000, "info")):
        (finding,) = node_findings("a", Reading(oom=oom_kills_in(lines, now)), {})
        assert (finding.id, finding.severity) == ("host-oom", severity)
