"""`ringup health`: this node's passive checks, and its clock against its neighbours'."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...module_utils._base.commands import run
from ...module_utils._checks.gpu_state import nvidia_smi
from ...module_utils._checks.health.model import Card
from .._diagnosis.findings import Finding, merged, verdict_of
from .._diagnosis.health.clocks import Offset, clock_findings
from . import own_health
from .cluster import own_account, own_hostname
from .remote import SSH
from .terminal import show_findings, show_json, table

_STATUS = {"pass": 0, "warn": 1, "fail": 2}
# The journal and the peers get this long each, side by side, so that the whole takes under a second.
_SECONDS = 0.5


def _offset(peer: str) -> Offset | None:
    sent = time.time()
    told = run([*SSH, "--", peer, "date +@clock=%s.%N"], _SECONDS, in_memory=True)
    received, theirs = time.time(), re.search(r"@clock=(\d+\.\d+)", told.stdout)
    return Offset(float(theirs[1]) - received, float(theirs[1]) - sent) if theirs else None


def _neighbours(roster: Mapping[str, Any], host: str) -> list[str]:
    """Only a job user has the keys."""
    names = [one["hostname"] for one in roster.get("members", [])]
    if host not in names or own_account().pw_name not in roster["users"]:
        return []
    at = names.index(host)
    return sorted({names[at - 1], names[(at + 1) % len(names)]} - {host})


def _clock_findings(host: str, offsets: Mapping[str, Offset | None]) -> list[Finding]:
    """A peer whose own clock is off tells that itself."""
    known = {peer: one for peer, one in offsets.items() if one}
    return [one for one in clock_findings({host: Offset(0, 0), **known}, asker_is_node=True) if one.hosts == [host]]


def _gpu_table(cards: Sequence[Card]) -> str:
    def cell(value: object, unit: str = "") -> str:
        return "-" if value in (None, "") else f"{value}{unit}"

    rows = [
        (
            *(str(card.index), card.bus, card.name, cell(card.celsius, " C")),
            *(cell(card.uncorrected), cell(card.links_up), cell(card.mig.lower())),
        )
        for card in cards
    ]
    return table([("GPU", "BUS", "NAME", "TEMP", "UNCORRECTED", "NVLINKS", "MIG"), *rows])


def health(as_json: bool, timeout: float | None) -> int:
    host = own_hostname()
    known = own_health.stored(host)
    with ThreadPoolExecutor() as pool:
        asked = {peer: pool.submit(_offset, peer) for peer in _neighbours(known.roster, host)}
        findings, cards = own_health.examine(host, known, timeout or nvidia_smi.patience(), _SECONDS)
    offsets = {peer: answer.result() for peer, answer in asked.items()}
    findings = merged([*findings, *_clock_findings(host, offsets)])
    verdict, compared = verdict_of(findings), [peer for peer, one in offsets.items() if one]
    if as_json:
        show_json(host=host, verdict=verdict, findings=findings, gpus=cards, clock_compared_with=compared)
    else:
        if cards:
            print(_gpu_table(cards))
        show_findings(findings)
        print(f"{host}: {verdict}" + ("" if compared[1:] else " (its clock was not compared with two peers')"))
    return _STATUS[verdict]
