"""Stand-ins for the output of `nvidia-smi -q -x`, with the tags and the wording of real drivers' reports."""

from xml.etree import ElementTree

_REASONS = ("gpu_idle", "sw_power_cap", "hw_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown")
_REASONS += ("sw_thermal_slowdown",)
_LINK = "pci/pci_gpu_link_info"
_COMMON = {
    "mig_mode/current_mig": "Disabled",
    "mig_mode/pending_mig": "Disabled",
    "serial": "N/A",
    f"{_LINK}/pcie_gen/max_link_gen": "5",
    f"{_LINK}/pcie_gen/current_link_gen": "5",
    f"{_LINK}/link_widths/max_link_width": "16x",
    f"{_LINK}/link_widths/current_link_width": "16x",
    "pci/replay_counter": "0",
    "fan_speed": "N/A",
    "fb_memory_usage/total": "81559 MiB",
    "fb_memory_usage/used": "0 MiB",
    "temperature/gpu_temp": "34 C",
    "clocks/sm_clock": "1980 MHz",
    "processes": "",
}


def _ecc(tags, value):
    return {f"ecc_errors/{since}/{tag}": value for since in ("volatile", "aggregate") for tag in tags}


def _reasons(word):
    return {f"clocks_{word}_reasons/clocks_{word}_reason_{name}": "Not Active" for name in _REASONS}


def _retired(count, pending):
    causes = ("multiple_single_bit_retirement", "double_bit_retirement")
    return {
        **{f"retired_pages/{cause}/retired_count": count for cause in causes},
        "retired_pages/pending_retirement": pending,
    }


_SRAM = ("sram_correctable", "sram_uncorrectable_parity", "sram_uncorrectable_secded")
# Under driver 580.
H100 = {
    "product_name": "NVIDIA H100 80GB HBM3",
    "pci/pci_device_id": "233010DE",
    **_COMMON,
    "gpu_recovery_action": "None",
    **_reasons("event"),
    **_ecc((*_SRAM, "dram_correctable", "dram_uncorrectable"), "0"),
    "ecc_errors/aggregate/sram_threshold_exceeded": "No",
    "ecc_errors/channel_repair_pending": "No",
    "ecc_errors/tpc_repair_pending": "No",
    "ecc_errors/unrepairable_memory": "No",
    **_retired("N/A", "N/A"),
    "remapped_rows/remapped_row_unc": "0",
    "remapped_rows/remapped_row_pending": "No",
    "remapped_rows/remapped_row_failure": "No",
    "gpu_power_readings/average_power_draw": "71.20 W",
    "gpu_power_readings/current_power_limit": "700.00 W",
    "gpu_power_readings/default_power_limit": "700.00 W",
    "fabric/state": "Completed",
    "fabric/status": "Success",
    "fabric/health/summary": "N/A",
    "fabric/health/bandwidth": "N/A",
    "fabric/health/route_unhealthy": "N/A",
}
# Under driver 535.
A100 = {
    "product_name": "NVIDIA A100-SXM4-80GB",
    "pci/pci_device_id": "20B210DE",
    **_COMMON,
    "gpu_reset_status/reset_required": "No",
    "gpu_reset_status/drain_and_reset_recommended": "No",
    **_reasons("event"),
    **_ecc(("sram_correctable", "sram_uncorrectable", "dram_correctable", "dram_uncorrectable"), "0"),
    "remapped_rows": "N/A",
    "fabric/state": "N/A",
    "fabric/status": "N/A",
}
# Under driver 418.
V100 = {
    "product_name": "Tesla V100-SXM2-32GB",
    "pci/pci_device_id": "1DB510DE",
    **{path: text for path, text in _COMMON.items() if not path.startswith("mig_mode")},
    **_reasons("throttle"),
    **_ecc([f"{bits}_bit/{where}" for bits in ("single", "double") for where in ("device_memory", "total")], "0"),
    **_retired("0", "No"),
    "power_readings/power_draw": "41.05 W",
}


def bus(index):
    return f"0000:{index:02x}:00.0"


def gpu(index=0, changes=(), model=H100, host="a", at=None):
    """`changes` gives other texts, by their paths."""
    address = at or f"0000{bus(index).upper()}"
    element = ElementTree.Element("gpu", id=address)
    for path, text in {**model, "uuid": f"GPU-{host}-{index}", "pci/pci_bus_id": address, **dict(changes)}.items():
        parent = element
        for tag in path.split("/"):
            child = parent.find(tag)
            parent = ElementTree.SubElement(parent, tag) if child is None else child
        parent.text = text
    ElementTree.indent(element, "\t", 1)
    return ElementTree.tostring(element, encoding="unicode", short_empty_elements=False)


def report(*gpus):
    head = '<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">\n<nvidia_smi_log>\n'
    return head + "".join(f"\t{one}\n" for one in gpus) + "</nvidia_smi_log>\n"


def nvlink_status(*gpus, host="a"):
    """Each GPU is a text with a character for each link: + is up and - is down."""
    lines = []
    for index, links in enumerate(gpus):
        lines.append(f"GPU {index}: Stand-in (UUID: GPU-{host}-{index})")
        if "+" in links:
            lines += [f"\t Link {at}: {'26.562 GB/s' if one == '+' else '<inactive>'}" for at, one in enumerate(links)]
        else:
            lines.append("NVML: Unable to retrieve NVLink information as all links are inActive")
    return "\n".join(lines) + "\n"
