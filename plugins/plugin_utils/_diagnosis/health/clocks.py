"""Clocks that are off from their peers'."""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..findings import Finding, listing, warning

_TOLERATED = 2.0
_FIX = "Start a time service, and see in `timedatectl` that it has synchronised."


@dataclass(frozen=True)
class Offset:
    """By how many seconds a clock is ahead of the asker's. The time that the question took lies between the two."""

    least: float
    most: float


def _span(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 600 else f"{seconds / 60:.0f} minutes"


def clock_findings(
    offsets: Mapping[str, Offset], asker_is_node: bool = False, tolerated: float = _TOLERATED
) -> Iterator[Finding]:
    """A host is named only against a majority. Unless it is one of them, the asker has a vote too."""
    votes = [*offsets.values(), *([] if asker_is_node else [Offset(0, 0)])]
    starts = sorted(one.least - tolerated / 2 for one in votes)
    ends = sorted(one.most + tolerated / 2 for one in votes)

    def agreeing(moment: float) -> int:
        return bisect.bisect_right(starts, moment) - bisect.bisect_left(ends, moment)

    moment = max(starts, key=agreeing, default=0.0)
    off = [host for host, one in offsets.items() if not one.least - tolerated / 2 <= moment <= one.most + tolerated / 2]
    sound = [offsets[host] for host in offsets.keys() - set(off)]
    if not off or len(offsets) < 2:
        return
    if 2 * agreeing(moment) <= len(votes):
        evidence = f"The nodes' clocks disagree, as those of {listing(off, 4)} do with the others."
        yield warning("clock-skew", [], evidence, _FIX)
        return
    least, most = max(one.least for one in sound), min(one.most for one in sound)
    for host in off:
        ahead, behind = offsets[host].least - most, least - offsets[host].most
        way = "ahead of" if ahead > behind else "behind"
        if (gap := max(ahead, behind)) > tolerated:
            yield warning("clock-skew", [host], f"Its clock is at least {_span(gap)} {way} its peers'.", _FIX)
