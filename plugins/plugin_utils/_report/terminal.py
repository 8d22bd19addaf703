"""A report as the lines that close a run."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._base.codec import decode
from ...module_utils._launch.allreduce import Allreduce
from .._checks.launches.scaling import Point
from .._diagnosis.findings import Finding, listing
from . import accept_lines
from .model import Report

_MOST_FINDINGS = 20


def size(count: int) -> str:
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= scale:
            return f"{count / scale:.4g} {unit}"
    return f"{count} B"


def table(entry: dict[str, Any]) -> Iterator[str]:
    result = decode(Allreduce, entry)
    state = f", NCCL {entry['version']} over {entry['transport']}" if "transport" in entry else ""
    if not result.complete:
        state += ", incomplete"
    yield f"{result.backend} all-reduce, {result.ranks} ranks on {listing(result.hosts) or 'no host'}{state}"
    yield f"{'size':>10} {'time (us)':>12} {'algbw (GB/s)':>13} {'busbw (GB/s)':>13} {'wrong':>7}"
    for row in result.rows:
        wrong = "-" if row.wrong is None else row.wrong
        yield f"{size(row.bytes):>10} {row.time_us:>12.1f} {row.algbw:>13.3f} {row.busbw:>13.3f} {wrong:>7}"
    if "weights" in entry:
        yield f"After training, the ranks' weights {'differ' if ',' in entry['weights'] else 'are equal'}."


def scaling_table(points: Sequence[Point]) -> Iterator[str]:
    yield f"Training a {points[0].model} on synthetic images; times are one step's on the rank with most work"
    yield f"{'ranks':>18} {'images/s':>10} {'efficiency':>11} {'input (ms)':>11} {'rest (ms)':>10}"
    for point in points:
        most = max(point.per_rank, key=lambda one: one.input_s + one.compute_s)
        ranks, rest = point.ranks if point.horovod else "1, without Horovod", most.compute_s + most.sync_s
        efficiency = "-" if point.efficiency is None else f"{point.efficiency:.0%}"
        times = f"{most.input_s * 1e3:>11.1f} {rest * 1e3:>10.1f}"
        yield f"{ranks:>18} {point.images_per_second:>10.1f} {efficiency:>11} {times}"


def links_line(links: dict[str, Any]) -> str:
    pairs = len({frozenset((one["source"], one["target"])) for one in links["speeds"]})
    which = ", a sample that touches every node" if links["sampled"] else ""
    slowest = min(one["gbs"] for one in links["speeds"])
    return f"Links measured: {pairs}{which}. Their median is {links['median']:.3g} GB/s, the slowest {slowest:.3g}."


def by_rail(transfers: Sequence[Mapping[str, Any]]) -> dict[str, list[Mapping[str, Any]]]:
    rails: dict[str, list[Mapping[str, Any]]] = {}
    for one in transfers:
        rails.setdefault(one["rail"], []).append(one)
    return rails


def rail_lines(transfers: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for name, own in by_rail(transfers).items():
        speeds, blocked = [one["gbs"] for one in own if not one["blocked"]], sum(one["blocked"] for one in own)
        line = f"RDMA rail {name}: {len(own)} {'' if own[0]['judged'] else 'short '}transfer{'s' if own[1:] else ''}"
        line += f", {blocked} blocked." if blocked else "."
        if speeds:
            line += f" Their median is {8 * statistics.median(speeds):.3g} Gb/s, the slowest {8 * min(speeds):.3g}."
        yield plain(line)


def plain(text: str) -> str:
    """What a host said must not move the cursor or change colours."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def finding_lines(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings[:_MOST_FINDINGS]:
        yield plain(finding.headline)
        if finding.fix:
            yield plain(f"    {finding.fix}")
    if len(findings) > _MOST_FINDINGS:
        yield f"The report has {len(findings) - _MOST_FINDINGS} more findings."


def summary(report: Report) -> str:
    parts = ["\n".join(table(entry)) for entry in report.allreduce if entry["rows"]]
    if report.scaling:
        parts.append("\n".join(scaling_table(report.scaling)))
    if report.links["speeds"]:
        parts.append(links_line(report.links))
    if report.rails:
        parts.append("\n".join(rail_lines(report.rails)))
    for lines in (
        accept_lines.gpu_lines(report.gpus),
        accept_lines.collective_lines(report.collectives),
        accept_lines.stage_lines(report.stages),
        accept_lines.repeat_lines(report.history),
    ):
        if text := "\n".join(map(plain, lines)):
            parts.append(text)
    if report.findings:
        parts.append("\n".join(finding_lines(report.findings)))
    return "".join(f"\n{part}\n" for part in parts)
