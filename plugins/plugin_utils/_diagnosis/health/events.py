"""What the Xids and SXids since boot still call for."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ....module_utils._checks.health.kernel_events import is_fatal
from ....module_utils._checks.health.model import RESET_NOTE, Card, Event, Gpus
from ..explain.xids import XIDS, Action
from ..findings import Finding, Severity
from .faults import POWER_CYCLE, REBOOT, REPLACE, RESET_OR_REPLACE, GpuFault

_OURS = {
    Action.RESET: "reset",
    Action.CHECK_LINKS: "reset",
    Action.REBOOT: "reboot",
    Action.CHECK_POWER: "reboot",
}
_RECOVERY_NOTE = 154
# Each raises the count of uncorrected errors, which only a reset sets back.
_COUNTED = (48, 95)
_OVERRIDE = "ringup_xid_actions sets what a number calls for."


def _default_action(event: Event) -> str:
    if not is_fatal(event):
        return "note"
    if event.kind == "SXid":
        return "reset"
    if event.number == _RECOVERY_NOTE:
        return "reboot" if "Reboot" in event.text else "reset"
    return _OURS.get(XIDS[event.number].action, "note") if event.number in XIDS else "warn"


def _after_reset(event: Event) -> str:
    return f"After a reset, `echo {RESET_NOTE} {event.bus} > /dev/kmsg` clears this finding."


def _times(event: Event) -> str:
    return f" {event.count} times" if event.count > 1 else ""


def _text(event: Event) -> str:
    meaning = XIDS[event.number].meaning if event.number in XIDS else "which is not in our table"
    if event.number == _RECOVERY_NOTE and (asked := re.search(r"to 0x\w+ \((.*)\)", event.text)):
        meaning = f'in which the driver asks for "{asked[1]}"'
    return f"since boot the kernel has logged Xid {event.number}{_times(event)}, {meaning}"


def _shows_reset(event: Event, card: Card) -> bool:
    """Whether the card's state has been set back since that Xid."""
    return event.number in _COUNTED and card.uncorrected == 0 and _asks_for_nothing(card, otherwise=True)


def _asks_for_nothing(card: Card, otherwise: bool = False) -> bool:
    if card.recovery_action:
        return card.recovery_action == "None"
    return otherwise if card.reset_required is None else not card.reset_required


def _of_gpu(event: Event, card: Card | None, site_action: str | None, is_fresh: bool) -> GpuFault:
    action, xid, text = site_action or _default_action(event), XIDS.get(event.number), _text(event)
    kind = xid.finding if xid and xid.finding else "gpu-xid"

    def fault(severity: Severity, text: str, fix: str) -> GpuFault:
        return GpuFault(event.bus, kind, severity, text, fix)

    if action == "note":
        return fault("info", text, xid.action.value if xid and is_fatal(event) else "The link has recovered.")
    if action == "replace":
        return fault("error", text, REPLACE)
    answers = card is not None and not card.complaint
    # The driver's word counts only for our own table, and not for what our own load has just caused.
    trusted = card if answers and action == "reset" and not (site_action or is_fresh) else None
    if (answers and event.reset_since) or (trusted and _shows_reset(event, trusted)):
        return fault("info", f"{text}; it has been reset since", "Replace it if that Xid keeps returning.")
    if action == "warn":
        return fault("warning", text, f"Look it up in NVIDIA's catalogue, and reset the GPU if in doubt. {_OVERRIDE}")
    if trusted and _asks_for_nothing(trusted):
        fix = f"Unless it has been reset: {RESET_OR_REPLACE} {_after_reset(event)}"
        return fault("warning", f"{text}; now it answers, and the driver asks for no reset", fix)
    if action == "reset":
        return fault("error", text, f"{RESET_OR_REPLACE} {_after_reset(event)}")
    if xid and xid.action is Action.CHECK_POWER:
        return fault("error", text, "Check its power cables, and reboot.")
    return fault("error", text, POWER_CYCLE if kind == "gpu-off-bus" else REBOOT)


def xid_faults(
    events: Collection[Event], gpus: Gpus, site: Mapping[str, str], fresh: Collection[Event] = ()
) -> Iterator[GpuFault]:
    """`site` holds the site's actions by number. `fresh` are the events that came under our own load."""
    cards = {card.bus: card for card in gpus.cards}
    asked = {event.bus: event.position for event in events if event.number == _RECOVERY_NOTE and event not in fresh}
    recovered = {bus: asked[bus] for bus, card in cards.items() if bus in asked and card.recovery_action == "None"}
    for event in events:
        # A container that was given some of the GPUs may still read the log of all.
        is_anothers = bool(cards) and not gpus.on_bus and event.bus not in (*cards, *gpus.lost)
        action = site.get(str(event.number))
        # The driver has asked for a recovery since, and no longer does.
        if event.position <= recovered.get(event.bus, -1):
            event = replace(event, reset_since=True)
        if event.kind == "Xid" and action != "ignore" and not is_anothers:
            yield _of_gpu(event, cards.get(event.bus), action, event in fresh)


def switch_findings(host: str, events: Collection[Event], site: Mapping[str, str]) -> Iterator[Finding]:
    for event in events:
        action = site.get(str(event.number)) or _default_action(event)
        if event.kind != "SXid" or action == "ignore":
            continue
        evidence = f"NVSwitch {event.bus}: since boot the kernel has logged SXid {event.number}{_times(event)}"
        evidence += f": {event.text.rstrip('.')}."
        fix = (
            "End the node's jobs. Reboot, or stop Fabric Manager, reset all GPUs and switches with `nvidia-smi -r`,"
            f" and start it again. {_after_reset(event)} Have the board replaced if this returns."
        )
        if action == "replace":
            yield Finding("nvlink-error", "error", [host], evidence, "Have its board replaced.")
        elif action == "note" or event.reset_since:
            fix = "It has been reset since." if event.reset_since else "It needs no reset."
            yield Finding("nvlink-error", "info", [host], evidence, fix)
        else:
            severity: Severity = "warning" if action == "warn" else "error"
            yield Finding("nvlink-error", severity, [host], evidence, "Reboot." if action == "reboot" else fix)
