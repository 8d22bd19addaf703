"""NVLinks that are down. Many sound cards have some: unbridged, or in a guest that has a part of a board."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....module_utils._checks.health.model import Card
from ..findings import Severity, listing
from .faults import GpuFault

# The links of the SXM modules of which a board uses all, by PCI device: A100, and H100, H200, B200 and GB200.
_LINKS = {**dict.fromkeys(("20b0", "20b2", "20b3"), 12), **dict.fromkeys(("2330", "2335", "2339", "2901", "2941"), 18)}
# The smallest board joins each module directly to the three others.
_BOARD = 4
_FIX = (
    "End the node's jobs, and reset all its GPUs with `nvidia-smi -r`, or reboot. If the links stay down, have the"
    " GPU or its board replaced."
)


def _fault(card: Card, due: int, severity: Severity) -> GpuFault:
    down = f" (down: {listing([str(link) for link in card.links_down], 18)})" if card.links_down else ""
    return GpuFault(card.bus, "nvlink-error", severity, f"{card.links_up} of its {due} NVLinks are up{down}", _FIX)


def _of_modules(cards: Sequence[Card], due: int) -> Iterator[GpuFault]:
    # MIG takes a module's links down, and so those of its direct peers.
    is_whole_board = len(cards) >= 2 * _BOARD or (len(cards) >= _BOARD and all(one.mig != "Enabled" for one in cards))
    for card in cards:
        if card.links_up is None or card.links_up >= due or (card.mig == "Enabled" and not card.links_up):
            continue
        if is_whole_board:
            # A guest may have been given the GPUs without their switches.
            yield _fault(card, due, "error" if any(one.links_up for one in cards) else "warning")
        elif card.links_up % (due // (_BOARD - 1)):
            yield _fault(card, due, "error")


def _against_peers(cards: Sequence[Card]) -> Iterator[GpuFault]:
    most = max(card.links_up or 0 for card in cards)
    whole = [card for card in cards if card.links_up == most and not card.links_down]
    # Bridges join cards in pairs, so of an even number none is left out alone.
    is_one_cut_off = len(cards) >= _BOARD and len(cards) % 2 == 0 and len(whole) == len(cards) - 1
    for card in cards:
        lacks_some = card.links_up and card.links_up < most and 2 * len(whole) >= len(cards)
        if lacks_some or (card.links_up == 0 and is_one_cut_off and card.mig != "Enabled"):
            yield _fault(card, most, "warning")


def link_faults(cards: Sequence[Card]) -> Iterator[GpuFault]:
    for device in dict.fromkeys(card.device_id for card in cards):
        alike = [card for card in cards if card.device_id == device]
        yield from _of_modules(alike, _LINKS[device]) if device in _LINKS else _against_peers(alike)
