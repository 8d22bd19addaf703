"""This node's passive checks, for `ringup health` and for the checks that the node runs by itself."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

from ...module_utils._base import files, paths
from ...module_utils._base.errors import NodeError
from ...module_utils._checks.health.model import Card, Gpus
from ...module_utils._checks.health.reading import read
from ...module_utils._checks.rdma import sysfs
from ...module_utils._checks.rdma.model import Port
from ...module_utils._checks.rdma.reading import read_ports
from .._diagnosis.findings import Finding, merged, warning
from .._diagnosis.health import counts
from .._diagnosis.health.faults import findings_of
from .._diagnosis.health.host import port_findings
from .._diagnosis.health.node import gpu_faults, no_report, node_findings


class Stored(NamedTuple):
    """What `site` has left on the node for the checks."""

    settings: Mapping[str, Any]
    roster: Mapping[str, Any]
    # One for each of the two files that cannot be read.
    findings: list[Finding]


def stored(host: str) -> Stored:
    findings = []

    def content(path: str, version: int) -> dict[str, Any]:
        try:
            return files.read_state(path, version)
        except (NodeError, OSError) as problem:
            findings.append(warning("not-proven", [host], f"The checks went without {path}.", str(problem)))
            return {}

    settings = content(paths.HEALTH_SETTINGS, paths.HEALTH_FORMAT)
    return Stored(settings, content(paths.ROSTER, paths.ROSTER_FORMAT), findings)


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


def examine(host: str, known: Stored, smi_seconds: float, journal_seconds: float) -> tuple[list[Finding], list[Card]]:
    """All but the comparison of clocks, which takes other nodes."""
    expect, site = known.settings.get("expect", {}), known.settings.get("xid_actions", {})
    with_gpus, findings = known.settings.get("use_gpus", True), list(known.findings)
    with ThreadPoolExecutor() as pool:
        ports = pool.submit(_ports)
        reading = read(with_gpus, smi_seconds, journal_seconds)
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
        findings += _count_findings(host, gpus, expect, known.roster)
    return merged([*findings, *port_findings(host, ports.result(), expect)]), gpus.cards
