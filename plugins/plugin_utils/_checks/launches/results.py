"""The launches that count, and how a sweep compares with the last pass."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._checks.launches.steps import ALLREDUCE, TRAINING
from ....module_utils._launch.allreduce import Allreduce
from ....module_utils._launch.result import SmokeResult
from ....module_utils._launch.training import TrainingResult
from ....module_utils._launch.workloads import WORKLOADS
from ..._diagnosis.findings import Finding, warning
from ..observations import Observations, derived

# Smaller messages measure latency, which varies too much.
_COMPARED_FROM = 16 * 2**20
_FALL = 0.5


@derived
def sweeps(seen: Observations) -> list[SmokeResult]:
    """The last attempt with each backend."""
    last = {result.allreduce.backend: result for _, result in sorted(seen.of(ALLREDUCE).items())}
    return [last[backend] for backend in WORKLOADS if backend in last]


def trainings(seen: Observations) -> list[TrainingResult]:
    return list(seen.of(TRAINING).values())


def launched(seen: Observations) -> list[str]:
    """The node that started the launches, and then those that had ranks."""
    requests = seen.asked(ALLREDUCE).values()
    names = [one.host for one in requests] + [host.name for one in requests for host in one.options.hosts]
    return list(dict.fromkeys(names))


def fall(now: Allreduce, earlier: Sequence[Allreduce]) -> Finding | None:
    """Only a fall at every large size that both sweeps have is clear."""
    for then in earlier:
        before = {row.bytes: row.busbw for row in then.rows if row.bytes >= _COMPARED_FROM}
        rows = [row for row in now.rows if row.bytes in before]
        same = (then.backend, then.ranks, set(then.hosts)) == (now.backend, now.ranks, set(now.hosts))
        if same and now.complete and rows and all(row.busbw < _FALL * before[row.bytes] for row in rows):
            last = rows[-1]
            evidence = (
                f"{now.backend} reached {last.busbw:.3g} GB/s at {last.bytes // 2**20} MiB, and "
                f"{before[last.bytes]:.3g} in the last pass on these nodes."
            )
            fix = "Look for other load or a changed setting. If it is expected, move the report folder's history away."
            return warning("bandwidth-fall", [], evidence, fix)
    return None
