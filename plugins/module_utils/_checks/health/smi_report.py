"""Reading the output of `nvidia-smi -q -x` and of `nvidia-smi nvlink --status`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .model import Card

BUS = r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}(?:\.[0-7])?"
_SLOWDOWNS = ("hw_thermal_slowdown", "hw_power_brake_slowdown", "sw_thermal_slowdown", "hw_slowdown")
_PENDING_REPAIRS = {
    "remapped_rows/remapped_row_pending": "a row remapping",
    "ecc_errors/channel_repair_pending": "the repair of a memory channel",
    "ecc_errors/tpc_repair_pending": "the repair of a TPC",
}
_UNTOLD = ("N/A", "Not Supported", "Requested functionality has been deprecated")
# A line of its own, as nvidia-smi prints it; or else up to the tag that follows it.
_PROCESS_NAME = re.compile(
    r"(?m:^[ \t]*<process_name>.*</process_name>\r?$)"
    r"|(?s:<process_name>.*?</process_name>(?=\s*<(?:used_memory|/process_info)>))"
)
_LOST = re.compile(rf"Unable to determine the device handle for GPU ?(?:\d+: )?({BUS}): (?!Insufficient Permissions)")


def bus_id(text: str) -> str:
    """As sysfs writes it. nvidia-smi has a longer domain, and an Xid leaves the function out."""
    domain, _, rest = text.lower().partition(":")
    return f"{int(domain, 16):04x}:{rest if '.' in rest else rest + '.0'}"


def _text(gpu: Element, path: str) -> str:
    text = gpu.findtext(path, "").strip().strip("[]")
    return "" if text in _UNTOLD else text


def _number(gpu: Element, *paths: str) -> int | None:
    """The first that is there, without its unit or its decimals."""
    matches = (re.match(r"[0-9]{1,20}", _text(gpu, path)) for path in paths)
    return next((int(match[0]) for match in matches if match), None)


def _total(gpu: Element, *paths: str) -> int | None:
    numbers = [number for path in paths if (number := _number(gpu, path)) is not None]
    return sum(numbers) if numbers else None


def _is_set(gpu: Element, *paths: str) -> bool:
    return any(_text(gpu, path) == "Yes" for path in paths)


def _complaint(gpu: Element) -> str:
    texts = {(one.text or "").strip().strip("[]") for one in gpu.iter()}
    for complaint in ("GPU is lost", "GPU requires reset"):
        if complaint in texts:
            return complaint
    # Sound cards say this of a fan or a power sensor that they lack.
    return "Unknown Error" if _text(gpu, "temperature/gpu_temp") == "Unknown Error" else ""


def _slowdowns(gpu: Element) -> list[str]:
    reasons = [*gpu.findall("clocks_event_reasons/*"), *gpu.findall("clocks_throttle_reasons/*")]
    active = {one.tag.partition("_reason_")[2] for one in reasons if (one.text or "").strip() == "Active"}
    return [name for name in _SLOWDOWNS if name in active]


def _card(index: int, gpu: Element) -> Card:
    bus = re.search(BUS, f"{gpu.get('id', '')} {_text(gpu, 'pci/pci_bus_id')}")
    ecc, link, reset = "ecc_errors/volatile", "pci/pci_gpu_link_info", "gpu_reset_status"
    uncorrected = ("dram_uncorrectable", "sram_uncorrectable", "sram_uncorrectable_parity", "sram_uncorrectable_secded")
    needs_reset = _is_set(gpu, f"{reset}/reset_required", f"{reset}/drain_and_reset_recommended")
    fabric = ["state", "status", *(f"health/{one.tag}" for one in gpu.findall("fabric/health/*"))]
    return Card(
        index=index,
        bus=bus_id(bus[0]) if bus else "unknown",
        name=_text(gpu, "product_name"),
        uuid=_text(gpu, "uuid"),
        serial=_text(gpu, "serial"),
        device_id=_text(gpu, "pci/pci_device_id").lower().removeprefix("0x")[:4],
        memory_mib=_number(gpu, "fb_memory_usage/total"),
        mig=_text(gpu, "mig_mode/current_mig"),
        pending_mig=_text(gpu, "mig_mode/pending_mig"),
        complaint=_complaint(gpu),
        recovery_action=_text(gpu, "gpu_recovery_action"),
        reset_required=needs_reset if needs_reset or _text(gpu, f"{reset}/reset_required") == "No" else None,
        uncorrected=_total(gpu, *(f"{ecc}/{tag}" for tag in (*uncorrected, "double_bit/total"))),
        corrected=_total(gpu, f"{ecc}/dram_correctable", f"{ecc}/sram_correctable", f"{ecc}/single_bit/total"),
        sram_threshold_exceeded=_is_set(gpu, "ecc_errors/aggregate/sram_threshold_exceeded"),
        unrepairable_memory=_is_set(gpu, "ecc_errors/unrepairable_memory"),
        remap_failed=_is_set(gpu, "remapped_rows/remapped_row_failure"),
        pending_repairs=[words for path, words in _PENDING_REPAIRS.items() if _is_set(gpu, path)],
        retirement_pending=_is_set(gpu, "retired_pages/pending_retirement", "retired_pages/pending_blacklist"),
        retired_pages=sum(_number(one, "retired_count") or 0 for one in gpu.findall("retired_pages/*")),
        slowdowns=_slowdowns(gpu),
        fabric={path.rpartition("/")[2]: text for path in fabric if (text := _text(gpu, f"fabric/{path}"))},
        celsius=_number(gpu, "temperature/gpu_temp"),
        sm_mhz=_number(gpu, "clocks/sm_clock"),
        watts=_number(
            gpu, "gpu_power_readings/average_power_draw", "gpu_power_readings/power_draw", "power_readings/power_draw"
        ),
        power_limit=_number(gpu, "gpu_power_readings/current_power_limit", "power_readings/enforced_power_limit"),
        default_power_limit=_number(
            gpu, "gpu_power_readings/default_power_limit", "power_readings/default_power_limit"
        ),
        pcie_generation=_number(gpu, f"{link}/pcie_gen/current_link_gen"),
        pcie_width=_number(gpu, f"{link}/link_widths/current_link_width"),
        pcie_replays=_number(gpu, "pci/replay_counter"),
        compute_processes=sum(_text(one, "type") in ("C", "M+C") for one in gpu.findall("processes/process_info")),
    )


def cards_in(output: str) -> list[Card]:
    """Raises ValueError unless the output holds a whole report. A warning or a prompt may stand around it."""
    report = re.search(r"(?s)<nvidia_smi_log>.*?</nvidia_smi_log>", _without_process_names(output))
    if not report:
        raise ValueError("it is cut short" if "<nvidia_smi_log>" in output else "it holds no XML report")
    try:
        root = ElementTree.fromstring(report[0].encode(errors="replace"))
    except ElementTree.ParseError as error:
        raise ValueError(f"its XML is damaged ({error})") from None
    return [_card(index, gpu) for index, gpu in enumerate(root.findall("gpu"))]


def _without_process_names(output: str) -> str:
    """Any user chooses these, and must not be able to break or add to the report."""
    return _PROCESS_NAME.sub("", output)


def lost_in(output: str) -> list[str]:
    """The GPUs that nvidia-smi says it cannot reach. Older drivers then report none of the others either."""
    return list(dict.fromkeys(bus_id(bus) for bus in _LOST.findall(_without_process_names(output))))


def with_links(cards: Sequence[Card], status: str) -> list[Card]:
    """The status also has each GPU's true index, which the XML leaves to be counted."""
    parts = re.split(r"(?m)^GPU (\d+): .*\(UUID: ([^)\s]+)\)", status)
    by_uuid = {uuid: (int(index), lines) for index, uuid, lines in zip(parts[1::3], parts[2::3], parts[3::3])}
    found = []
    for card in cards:
        index, lines = by_uuid.get(card.uuid, (card.index, ""))
        up = re.findall(r"Link \d+: [\d.]+ GB/s", lines)
        down = [int(link) for link in re.findall(r"(?i)Link (\d+): <?inactive", lines)]
        has_links = bool(up or down) or "all links are inactive" in lines.lower()
        found.append(replace(card, index=index, links_up=len(up) if has_links else None, links_down=down))
    return found
