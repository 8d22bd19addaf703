"""GPUs that the inventory, the peers and the node itself count differently."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping

from ..findings import Finding, error, warning

_FIX = (
    "Compare `lspci -d 10de:` with another node's. Reboot with a power cycle, and reseat or replace the GPU if it"
    " stays away."
)


def _has(count: int) -> str:
    return f"It has {count or 'no'} GPU{'s' if count > 1 else ''}"


def fewer_than_expected(host: str, count: int, due: int, lacking: str = "") -> Finding:
    return error("gpu-missing", [host], f"{_has(count)}, and ringup_expect asks for {due}.{lacking}", _FIX)


def fewer_than_before(host: str, count: int, had: int, lacking: str = "") -> Finding:
    evidence = f"{_has(count)}, and had {had} when site last ran.{lacking}"
    return error("gpu-missing", [host], evidence, f"{_FIX} If it was taken out on purpose, run site.")


def fewer_than_peers(nodes: Mapping[str, tuple[Hashable, list[str]]]) -> Iterator[Finding]:
    """Each node has its build, and the bus ids of its GPUs."""
    by_build: dict[Hashable, dict[str, list[str]]] = {}
    for host, (build, buses) in nodes.items():
        by_build.setdefault(build, {})[host] = buses
    for alike in by_build.values():
        counts = Counter(map(len, alike.values()))
        usual = max(counts, key=lambda count: (counts[count], count))
        layouts = {tuple(sorted(buses)) for buses in alike.values() if len(buses) == usual}
        for host, buses in alike.items():
            # One against one, half as many GPUs are more likely another model of server.
            if len(buses) < usual and (counts[usual] > counts[len(buses)] or 2 * len(buses) > usual):
                evidence = f"It has {len(buses)} of the {usual} GPUs that its like peers have."
                fix = f"{_FIX} If it has fewer by design, say so in its ringup_expect."
                yield warning("gpu-missing", [host], evidence + lacking(buses, layouts), fix)


def lacking(buses: list[str], layouts: set[tuple[str, ...]]) -> str:
    """A sentence that names the missing GPUs, if all complete nodes have theirs at the same addresses."""
    layout = next(iter(layouts)) if len(layouts) == 1 else ()
    names = [f"GPU {index} ({bus})" for index, bus in enumerate(layout) if bus not in buses]
    return f" It lacks {', '.join(names)}." if names and set(buses) <= set(layout) else ""
