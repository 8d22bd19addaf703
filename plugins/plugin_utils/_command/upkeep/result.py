"""The result of a node's last own check. It lies in memory, so a boot clears it. `rank.readiness` reads it too."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from ....module_utils._base import files, paths
from ....module_utils._base.errors import NodeError
from ....module_utils._components.health import stored
from ..._diagnosis.findings import Finding, errors, verdict_of


@dataclass(frozen=True)
class Service:
    """How the node stands with Slurm, as far as our checks are concerned."""

    is_drained: bool = False
    stays_out: bool = False
    is_held_by_ceiling: bool = False
    # Slurm starts no job there, whoever drained it.
    takes_no_jobs: bool = False
    # Why it could not be drained or put back.
    fault: str = ""
    # For the log.
    remark: str = ""


@dataclass(frozen=True)
class Result:
    # These three are by the monotonic clock, which all processes share.
    began: float = 0
    ended: float = 0
    stale_at: float = 0
    # In seconds of the epoch.
    time: float = 0
    findings: list[Finding] = field(default_factory=list)
    # Why the check cannot call the node healthy, even without an error.
    failure: str = ""
    # The healthy checks in a row that the interval brought, and the end of the first.
    healthy_checks: int = 0
    healthy_since: float = 0
    service: Service = field(default_factory=Service)

    @property
    def errors(self) -> list[Finding]:
        return errors(self.findings)

    @property
    def verdict(self) -> str:
        return "unknown" if self.failure and not self.errors else verdict_of(self.findings)


def last() -> Result:
    try:
        return stored.load(Result, paths.UPKEEP_RESULT) or Result()
    except (NodeError, OSError):
        return Result()


def save(result: Result) -> None:
    files.write(paths.UPKEEP_RESULT, files.state_text(paths.UPKEEP_FORMAT, **asdict(result)), 0o644)
