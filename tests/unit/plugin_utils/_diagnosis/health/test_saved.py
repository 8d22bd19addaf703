"""The filter gpu_health: reports without a fault, and the same with single fields changed."""

import re

import pytest
from ansible.errors import AnsibleFilterError
from hypothesis import given
from hypothesis import strategies as st
from support.lab import ROOT
from support.smi_reports import A100, H100, V100, gpu, nvlink_status, report

from plugins.filter.gpu_health import gpu_health

SAMPLES = ROOT.parent / "shared/samples/hardware"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="The real captures are not here.")
LINK = "pci/pci_gpu_link_info"
EVENT, THROTTLE = "clocks_event_reasons/clocks_event_reason_", "clocks_throttle_reasons/clocks_throttle_reason_"
FAULTS = [
    (H100, "ecc_errors/volatile/dram_uncorrectable", "2", "gpu-ecc", "error", "reset"),
    (H100, "ecc_errors/volatile/sram_uncorrectable_parity", "1", "gpu-ecc", "error", "reset"),
    (H100, "ecc_errors/volatile/sram_uncorrectable_secded", "1", "gpu-ecc", "error", "reset"),
    (A100, "ecc_errors/volatile/sram_uncorrectable", "1", "gpu-ecc", "error", "reset"),
    (V100, "ecc_errors/volatile/double_bit/total", "1", "gpu-ecc", "error", "reset"),
    (H100, "ecc_errors/aggregate/sram_threshold_exceeded", "Yes", "gpu-ecc", "error", "Replace it."),
    (H100, "ecc_errors/unrepairable_memory", "Yes", "gpu-ecc", "error", "Replace it."),
    (H100, "ecc_errors/channel_repair_pending", "Yes", "gpu-ecc", "warning", "reset"),
    (H100, "ecc_errors/tpc_repair_pending", "Yes", "gpu-ecc", "warning", "reset"),
    (H100, "remapped_rows/remapped_row_pending", "Yes", "gpu-ecc", "warning", "reset"),
    (H100, "remapped_rows/remapped_row_failure", "Yes", "gpu-ecc", "error", "Replace it."),
    (V100, "retired_pages/pending_retirement", "Yes", "gpu-ecc", "error", "reset"),
    (V100, "retired_pages/pending_blacklist", "Yes", "gpu-ecc", "error", "reset"),
    (V100, "retired_pages/double_bit_retirement/retired_count", "60", "gpu-ecc", "error", "Replace it."),
    (H100, f"{EVENT}hw_thermal_slowdown", "Active", "gpu-throttled", "warning", "fans"),
    (H100, f"{EVENT}sw_thermal_slowdown", "Active", "gpu-throttled", "warning", "fans"),
    (H100, f"{EVENT}hw_power_brake_slowdown", "Active", "gpu-throttled", "warning", "power"),
    (V100, f"{THROTTLE}hw_power_brake_slowdown", "Active", "gpu-throttled", "warning", "power"),
    (V100, f"{THROTTLE}hw_slowdown", "Active", "gpu-throttled", "warning", "fans"),
    (H100, "gpu_recovery_action", "Reset", "gpu-needs-reset", "error", "reset"),
    (H100, "gpu_recovery_action", "Drain and Reset", "gpu-needs-reset", "error", "reset"),
    (H100, "gpu_recovery_action", "Reboot", "gpu-needs-reset", "error", "Reboot the node"),
    (A100, "gpu_reset_status/reset_required", "Yes", "gpu-needs-reset", "error", "reset"),
    (A100, "gpu_reset_status/drain_and_reset_recommended", "Yes", "gpu-needs-reset", "error", "reset"),
    (V100, "temperature/gpu_temp", "[GPU requires reset]", "gpu-needs-reset", "error", "reset"),
    (V100, "temperature/gpu_temp", "Unknown Error", "gpu-needs-reset", "error", "Reboot"),
    (V100, "temperature/gpu_temp", "GPU is lost", "gpu-off-bus", "error", "Reboot"),
    (H100, "mig_mode/pending_mig", "Enabled", "gpu-needs-reset", "warning", "reset"),
    (H100, "fabric/state", "In Progress", "fabric-manager", "error", "reset"),
    (H100, "fabric/status", "Insufficient Resources", "fabric-manager", "error", "reset"),
    (H100, "fabric/health/summary", "Unhealthy", "nvlink-error", "error", "reset"),
    (H100, "fabric/health/bandwidth", "Degraded", "nvlink-error", "warning", "reset"),
]


def told(text):
    return [(one["id"], one["severity"]) for one in gpu_health({"a": text})]


@pytest.mark.parametrize(("model", "path", "value", "kind", "severity", "advice"), FAULTS)
def test_one_field_gives_one_finding_on_that_gpu(model, path, value, kind, severity, advice):
    (finding,) = gpu_health({"a": report(gpu(0, model=model), gpu(1, {path: value}, model), gpu(2, model=model))})
    assert (finding["id"], finding["severity"], finding["hosts"]) == (kind, severity, ["a"])
    assert finding["evidence"].startswith("GPU 1 (0000:01:00.0): ")
    assert advice in finding["fix"]


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        (H100, {}),
        (H100, {f"{LINK}/pcie_gen/current_link_gen": "1", f"{EVENT}gpu_idle": "Active"}),
        (H100, {f"{LINK}/link_widths/current_link_width": "8x", f"{EVENT}sw_power_cap": "Active"}),
        (H100, {"ecc_errors/aggregate/dram_uncorrectable": "3", "remapped_rows/remapped_row_unc": "1"}),
        (H100, {"ecc_errors/volatile/dram_correctable": "900", "fan_speed": "Unknown Error"}),
        (H100, {"fabric/state": "Not Supported", "fabric/status": "N/A"}),
        (H100, {"gpu_reset_status/reset_required": "Requested functionality has been deprecated"}),
        (A100, {"mig_mode/current_mig": "Enabled", "mig_mode/pending_mig": "Enabled"}),
        (V100, {"retired_pages/double_bit_retirement/retired_count": "2"}),
    ],
)
def test_what_sound_cards_show_is_no_finding(model, changes):
    assert told(report(gpu(0, changes, model))) == []


@needs_samples
def test_every_real_capture_passes():
    captures = {path.name: path.read_text() for path in SAMPLES.glob("nvidia-smi-*.xml")}
    assert (len(captures), gpu_health(captures)) == (7, [])


@needs_samples
def test_real_captures_with_one_field_changed():
    changed = 0
    for path in SAMPLES.glob("nvidia-smi-*.xml"):
        for _, field, value, kind, severity, _ in FAULTS:
            *parents, tag = field.split("/")
            # The last of the parents that the capture has, so that the field is not a MIG device's or a lifetime's.
            pattern = "".join(rf"<{one}>.*?" for one in parents) + rf"<{tag}>"
            text, count = re.subn(rf"(?s)({pattern})[^<]*", rf"\g<1>{value}", path.read_text(), count=1)
            if count and tag != "pending_mig":
                assert told(text) == [(kind, severity)], (path.name, field)
                changed += 1
    assert changed > 100


@needs_samples
def test_real_links_pass_and_one_that_is_down_is_found():
    status = (SAMPLES / "nvlink-status-a100.txt").read_text()
    uuids = re.findall(r"UUID: (\S+)\)", status)
    xml = report(*(gpu(at, {"uuid": uuid}, A100) for at, uuid in enumerate(uuids)))
    assert (len(uuids), told(xml + status)) == (8, [])
    (finding,) = gpu_health({"a": xml + status.replace("Link 3: 25 GB/s", "Link 3: <inactive>", 1)})
    assert finding["evidence"] == "GPU 0 (0000:00:00.0): 11 of its 12 NVLinks are up (down: 3)."


UP, NONE = "+" * 18, "-" * 18
BRIDGED = {**H100, "pci/pci_device_id": "232110DE"}


@pytest.mark.parametrize(
    ("model", "links", "faulty"),
    [
        pytest.param(H100, [UP] * 8, {}, id="a sound board"),
        pytest.param(H100, [UP] * 7 + [NONE], {"error": [7]}, id="one module without any"),
        pytest.param(H100, ["+" * 14] * 8, {"error": list(range(8))}, id="a switch is gone, with its links unlisted"),
        pytest.param(H100, [NONE] * 4, {"warning": [0, 1, 2, 3]}, id="a guest without the switches"),
        pytest.param(H100, [NONE], {}, id="a guest with one module"),
        pytest.param(H100, ["+" * 6 + "-" * 12] * 2, {}, id="a guest with two of four"),
        pytest.param(H100, ["+" * 17 + "-"], {"error": [0]}, id="a lone module that lacks one"),
        pytest.param(BRIDGED, ["++++--" * 3] * 2, {}, id="bridged cards use twelve"),
        pytest.param(BRIDGED, ["++++", "++++", "----"], {}, id="a third card without a bridge"),
        pytest.param(V100, ["++++--", "++++--", "+++++-", "+++++-"], {}, id="half of a cube mesh"),
        pytest.param(V100, ["+" * 6] * 7 + ["-" * 6], {"warning": [7]}, id="one of a mesh without any"),
        pytest.param(BRIDGED, ["++++"] * 4 + ["----"], {}, id="a fifth card without a bridge"),
        pytest.param(V100, ["+" * 6] * 7 + ["+++-+-"], {"warning": [7]}, id="a whole mesh that lacks two"),
    ],
)
def test_links(model, links, faulty):
    findings = gpu_health({"a": report(*(gpu(at, model=model) for at in range(len(links)))) + nvlink_status(*links)})
    assert {one["severity"]: list(map(int, re.findall(r"GPU (\d)", one["evidence"]))) for one in findings} == faulty


def test_mig_takes_links_down_by_design():
    mig = {"mig_mode/current_mig": "Enabled", "mig_mode/pending_mig": "Enabled"}
    assert told(report(gpu(0, mig), *map(gpu, range(1, 8))) + nvlink_status(NONE, *[UP] * 7)) == []


@pytest.mark.parametrize(
    ("counts", "named"),
    [((8, 8, 7), ["2"]), ((8, 7), ["1"]), ((8, 4), []), ((8, 8, 4), ["2"]), ((4, 4, 8), []), ((8, 8), [])],
)
def test_a_host_with_fewer_gpus_than_its_peers(counts, named):
    findings = gpu_health({str(at): report(*map(gpu, range(count))) for at, count in enumerate(counts)})
    assert [host for one in findings for host in one["hosts"]] == named


@pytest.mark.parametrize(
    ("text", "kind", "severity"),
    [
        ("Unable to determine the device handle for GPU0000:17:00.0: Unknown Error", "gpu-off-bus", "error"),
        ("Unable to determine the device handle for GPU 0000:0B:00.0: GPU is lost.  Reboot", "gpu-off-bus", "error"),
        ("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", "module-not-built", "error"),
        ("Failed to initialize NVML: Driver/library version mismatch", "driver-library-mismatch", "error"),
        ("No devices were found", "gpu-missing", "error"),
        (report(), "gpu-missing", "error"),
        ("", "not-proven", "warning"),
        ("==============NVSMI LOG==============\nAttached GPUs : 1", "not-proven", "warning"),
        (report(gpu())[:900], "not-proven", "warning"),
    ],
)
def test_a_text_without_gpus_never_passes(text, kind, severity):
    assert told(text) == [(kind, severity)]


def test_a_report_on_one_line_loses_no_gpu():
    job = {"processes/process_info/process_name": "python"}
    text = report(gpu(0, job), gpu(1, {"remapped_rows/remapped_row_failure": "Yes"}), gpu(2, job))
    assert told(re.sub(r"\s*\n\s*", "", text)) == [("gpu-ecc", "error")]


def test_a_report_as_people_save_it():
    text = report(gpu(0, {"remapped_rows/remapped_row_failure": "Yes"}))
    forms = ["\ufeff" + text, text.replace("\n", "\r\n"), f"$ nvidia-smi -q -x\n{text}$ ", text.splitlines()]
    assert [told(form) for form in forms] == [[("gpu-ecc", "error")]] * 4


@pytest.mark.parametrize(
    "name",
    [
        "a & b <c>\x1b",
        "GPU is lost",
        "</process_name></gpu>",
        "Unable to determine the device handle for GPU0000:00:00.0: x",
    ],
)
def test_a_users_process_cannot_speak_for_a_gpu(name):
    process = f"<processes><process_info><type>C</type><process_name>{name}</process_name></process_info>"
    assert told(report(gpu()).replace("<processes>", process)) == []


@given(st.sampled_from([(model, path) for model in (H100, A100, V100) for path in model]), st.text(max_size=12))
def test_any_value_of_any_field_is_read(field, value):
    model, path = field
    assert all(one["hosts"] == ["a"] and one["fix"] for one in gpu_health({"a": report(gpu(0, {path: value}, model))}))


@given(st.integers(0, len(report(gpu())) - 2))
def test_no_part_of_a_report_passes(length):
    assert told(report(gpu())[:length]) == [("not-proven", "warning")]


@pytest.mark.parametrize("wrong", ["text", {"a": {"stdout": ""}}, {"a": None}])
def test_other_input_is_refused(wrong):
    with pytest.raises(AnsibleFilterError, match="gpu_health"):
        gpu_health(wrong)
