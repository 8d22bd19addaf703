"""One own check of a node. A fault of the check itself becomes a result that accuses nobody."""

from __future__ import annotations

import time

from ....module_utils._base.errors import NodeError
from ....module_utils._base.parallel import within
from ....module_utils._checks.gpu_state import nvidia_smi
from ..._diagnosis.findings import Finding
from .. import own_health
from ..cluster import own_hostname
from .result import Result

# They leave time for a drain before Slurm kills its health check.
_SMI_SECONDS, _SECONDS = 40, 45
_QUICK_JOURNAL_SECONDS, _THOROUGH_JOURNAL_SECONDS = 0.5, 10
_STALE_AFTER_INTERVALS = 3
# As warnings, these say that a part of the node was not seen.
_NOT_SEEN = ("not-proven", "reboot-pending")


def _findings(is_thorough: bool) -> list[Finding]:
    host = own_hostname()
    known = own_health.stored(host)
    # The site's settings may excuse what would otherwise be an error.
    if known.findings:
        return known.findings
    journal_seconds = _THOROUGH_JOURNAL_SECONDS if is_thorough else _QUICK_JOURNAL_SECONDS
    smi_seconds = min(nvidia_smi.patience(), _SMI_SECONDS)
    answers = within(_SECONDS, lambda _: own_health.examine(host, known, smi_seconds, journal_seconds), [host])
    if not answers:
        raise NodeError(f"It did not end within {_SECONDS} s.")
    return answers[host][0]


def check(interval: int, is_thorough: bool) -> Result:
    """`is_thorough` is for a node that was sick: an Xid must not count as gone because the journal was slow."""
    began = time.monotonic()
    try:
        findings = _findings(is_thorough)
        failure = " ".join(one.evidence for one in findings if one.id in _NOT_SEEN and one.severity == "warning")
    except Exception as problem:
        findings, failure = [], f"{type(problem).__name__}: {problem}"
    ended = time.monotonic()
    # The next check may take as long as this one.
    stale_at = ended + _STALE_AFTER_INTERVALS * interval + (ended - began)
    return Result(began, ended, stale_at, time.time(), findings, failure)
