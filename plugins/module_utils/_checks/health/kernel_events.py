"""The Xids, SXids and OOM kills in the kernel's log."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..._base.kernel_log import Line
from .model import RESET_NOTE, Event, OomKills
from .smi_report import BUS, bus_id

# All are matched at the start of a line. Further on, a line may hold a name that a user has chosen.
_XID = re.compile(rf"NVRM: (Xid) \((?:PCI:)?({BUS})[^)]*\): (\d{{1,6}}),? ?(.*)")
_SXID = re.compile(rf"nvidia-nvswitch\d+: (SXid) \((?:PCI:)?({BUS})\): (\d{{1,6}}), ((?:Non-f|F)atal.*)")
_FALLEN = re.compile(rf"NVRM: GPU (?:at )?({BUS}):? (?:GPU )?has fallen off the bus")
_FALLEN_AT_PROBE = re.compile(rf"NVRM: The NVIDIA GPU ({BUS})")
_RECOVERED = re.compile(r"GPU recovery action changed from .* to 0x0 ")
_NOTED = re.compile(rf"{RESET_NOTE} ({BUS})")
_DRIVER_LOADED = "NVRM: loading NVIDIA UNIX"
_OOM_KILL = re.compile(r"Out of memory(?: \(\w+\))?: Killed process \d+ \((.*)\) total-vm")
_OFF_THE_BUS, _RECOVERY_NOTE = 79, 154
_MOST_TEXT = 200


def _event_in(texts: Sequence[str], at: int) -> Event | None:
    if found := _XID.match(texts[at]) or _SXID.match(texts[at]):
        return Event(found[1], int(found[3]), bus_id(found[2]), found[4][:_MOST_TEXT])
    if found := _FALLEN.match(texts[at]):
        return Event("Xid", _OFF_THE_BUS, bus_id(found[1]), "GPU has fallen off the bus.", count=0)
    if (found := _FALLEN_AT_PROBE.match(texts[at])) and "fallen off the bus" in "".join(texts[at : at + 3]):
        return Event("Xid", _OFF_THE_BUS, bus_id(found[1]), "GPU has fallen off the bus.", count=0)
    return None


def events_in(lines: Iterable[Line]) -> list[Event]:
    texts = [line.text for line in lines if line.text.startswith(("NVRM: ", "nvidia-nvswitch", RESET_NOTE))]
    events: dict[tuple[str, int, str], Event] = {}

    def note_reset(bus: str | None) -> None:
        events.update({key: replace(one, reset_since=True) for key, one in events.items() if bus in (None, one.bus)})

    for at, text in enumerate(texts):
        event = _event_in(texts, at)
        if text.startswith(_DRIVER_LOADED):
            note_reset(None)
        elif noted := _NOTED.match(text):
            note_reset(bus_id(noted[1]))
        elif event and event.number == _RECOVERY_NOTE and _RECOVERED.match(event.text):
            note_reset(event.bus)
        elif event:
            earlier = events.get(event.key)
            # An NVSwitch goes on to report harmless errors under the number of a fatal one.
            if earlier and not earlier.reset_since and is_fatal(earlier) and not is_fatal(event):
                event = replace(event, text=earlier.text)
            count = max(1, event.count + (earlier.count if earlier else 0))
            events[event.key] = replace(event, count=count, position=at)
    return list(events.values())


def is_fatal(event: Event) -> bool:
    """NVSwitches, and the links from NVLink 5 on, say which of their errors they have recovered from."""
    return not re.match(r"(?:\w+ +)?Non-?fatal\b", event.text)


def oom_kills_in(lines: Iterable[Line], now: float) -> OomKills:
    """`now` is in seconds after boot."""
    kills = [(line.seconds, found[1]) for line in lines if (found := _OOM_KILL.match(line.text))]
    return OomKills(len(kills), sum(now - seconds < 3600 for seconds, _ in kills), kills[-1][1] if kills else "")
