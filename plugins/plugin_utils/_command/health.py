"""`ringup health`: this node's passive checks."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from ...module_utils._base import files, paths
from ...module_utils._base.commands import run
from ...module_utils._base.errors import NodeError
from ...module_utils._checks.gpu_state import nvidia_smi
from ...module_utils._checks.health.model import Card, Gpus
from ...module_utils._checks.health.reading import read
from ...module_utils._checks.rdma import sysfs
from ...module_utils._checks.rdma.model import Port
from ...module_utils._checks.rdma.reading import read_ports
from .._diagnosis.findings import Finding, merged, verdict_of, warning
from .._diagnosis.health import counts
from .._diagnosis.health.clocks import Offset, clock_findings
from .._diagnosis.health.faults import findings_of
from .._diagnosis.health.host import port_findings
from .._diagnosis.health.node import gpu_faults, no_report, node_findings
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


def _ports() -> list[Port]:
    """sysfs alone is quick, and lacks only the addresses."""
    ports = sysfs.ports()
    return ports if all(port.active or not port.interface for port in ports) else read_ports()


def _count_findings(host: str, gpus: Gpus, expect: Mapping[str, float], roster: Mapping[str, Any]) -> Iterator[Finding]:
    count = len(gpus.cards or gpus.on_bus)
    own: Mapping[str, Any] = next((one for one in roster.get("members", []) if one["hostname"] == host), {"gpus": []})
    if "gpus" in expect:
        if count < expect["gpus"]:
            yield counts.fewer_than_expected(host, count, int(expect["gpus"]))
    elif max(count, len(gpus.on_bus)) < len(own["gpus"]):
        yield counts.fewer_than_before(host, count, len(own["gpus"]))
    elif own["gpus"]:
        members = (one for one in roster["members"] if one["gpus"])
        peers = {one["hostname"]: (one["gpus"][0], [""] * len(one["gpus"])) for one in members}
        yield from (one for one in counts.fewer_than_peers(peers) if one.hosts == [host])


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
    host, findings = own_hostname(), []
    stored: dict[str, dict[str, Any]] = {paths.HEALTH_SETTINGS: {}, paths.ROSTER: {}}
    for path, version in ((paths.HEALTH_SETTINGS, paths.HEALTH_FORMAT), (paths.ROSTER, paths.ROSTER_FORMAT)):
        try:
            stored[path] = files.read_state(path, version)
        except (NodeError, OSError) as problem:
            findings.append(warning("not-proven", [host], f"The checks went without {path}.", str(problem)))
    settings, roster = stored.values()
    expect, site, with_gpus = (
        settings.get("expect", {}),
        settings.get("xid_actions", {}),
        settings.get("use_gpus", True),
    )
    with ThreadPoolExecutor() as pool:
        asked = {peer: pool.submit(_offset, peer) for peer in _neighbours(roster, host)}
        ports = pool.submit(_ports)
        reading = read(with_gpus, timeout or nvidia_smi.patience(), _SECONDS)
    offsets = {peer: answer.result() for peer, answer in asked.items()}
    # Inside a job, a scheduler may hide the GPUs that it has not granted.
    is_confined = "SLURM_JOB_ID" in os.environ and os.geteuid() != 0
    if is_confined:
        reading = replace(reading, gpus=replace(reading.gpus, on_bus=[]))
    gpus = reading.gpus
    faults = gpu_faults(reading, site)
    findings += [*findings_of(host, gpus, faults), *node_findings(host, reading, site)]
    if gpus.reboot_for:
        evidence = f"Its GPUs were not checked. A reboot is pending: {gpus.reboot_for}."
        findings.append(warning("reboot-pending", [host], evidence, "Reboot it."))
    elif (gpus.on_bus or gpus.error) and not (is_confined and "No devices were found" in gpus.error):
        findings += no_report(host, gpus)
    if with_gpus and not is_confined and not any((one.id, one.severity) == ("gpu-off-bus", "error") for one in faults):
        findings += _count_findings(host, gpus, expect, roster)
    findings = merged([*findings, *port_findings(host, ports.result(), expect), *_clock_findings(host, offsets)])
    verdict, compared = verdict_of(findings), [peer for peer, one in offsets.items() if one]
    if as_json:
        show_json(host=host, verdict=verdict, findings=findings, gpus=gpus.cards, clock_compared_with=compared)
    else:
        if gpus.cards:
            print(_gpu_table(gpus.cards))
        show_findings(findings)
        print(f"{host}: {verdict}" + ("" if compared[1:] else " (its clock was not compared with two peers')"))
    return _STATUS[verdict]
