"""A running job as two looks at all its nodes show it, and what is concluded from them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from ....module_utils._checks.running_jobs.model import NcclLook, NodeLook, RankLook
from ..findings import Finding
from .doing import Doing, doing_of, is_active
from .jobs import job_ids
from .places import Place, place_of


@dataclass(frozen=True)
class RankFinding(Finding):
    ranks: list[int]

    def plain(self) -> Finding:
        return Finding(self.id, self.severity, self.hosts, self.evidence, self.fix)


def with_ranks(finding: Finding, ranks: list[int]) -> RankFinding:
    return RankFinding(finding.id, finding.severity, finding.hosts, finding.evidence, finding.fix, ranks)


class Rank(NamedTuple):
    host: str
    look: RankLook
    # At the second look.
    place: Place | None
    doing: Doing
    is_active: bool
    full_disks: list[str]


@dataclass(frozen=True)
class JobLook:
    id: str
    ranks: list[Rank]
    # The numbers of the ranks that were not found.
    missing: list[int] = field(default_factory=list)
    # The job's nodes from which no answer of any kind comes.
    frozen: list[str] = field(default_factory=list)
    # The other ranks have ended with a timeout.
    has_timed_out: bool = False
    nccl: NcclLook = field(default_factory=NcclLook)
    slurm_job: str | None = None

    @property
    def name(self) -> str:
        """As `ringup ps` lists it."""
        return self.slurm_job or self.id

    def that(self, *doings: Doing) -> list[Rank]:
        return [rank for rank in self.ranks if rank.doing in doings]


class State(str, Enum):
    MOVING = "moving"
    # The others wait for a rank that is at work.
    SLOW = "slow"
    STILL = "standing still"
    SUSPENDED = "suspended"
    PENDING = "pending"
    UNKNOWN = "unknown"
    FAILED = "failed"
    SUCCEEDED = "succeeded"


class Verdict(NamedTuple):
    state: State
    # What there is to say beside the findings.
    remark: str
    findings: list[RankFinding]


def _ranks(host: str, node: NodeLook, looks: list[RankLook]) -> Iterator[Rank]:
    for look in looks:
        places = [place_of(stack, look.uses_mpi4py) for stack in look.stacks]
        doing, active = doing_of(look, places, node.flushed_bytes), is_active(look, node.flushed_bytes)
        yield Rank(host, look, places[-1] if places else None, doing, active, node.full_disks)


def job_looks(nodes: Mapping[str, NodeLook], silent: Sequence[str]) -> list[JobLook]:
    """`silent` are the nodes from which no answer of any kind comes."""
    ids = job_ids({host: {"parts": [one.part for one in node.parts]} for host, node in nodes.items()})
    ranks: dict[str, list[Rank]] = {job: [] for job in ids.values()}
    peers: dict[str, set[str]] = {job: set() for job in ids.values()}
    slurm_jobs: dict[str, str | None] = {}
    for host, node in nodes.items():
        for one in node.parts:
            job = ids[host, one.part["root"]]
            ranks[job] += _ranks(host, node, one.ranks)
            peers[job].update(one.connected_to)
            slurm_jobs[job] = slurm_jobs.get(job) or one.part.get("slurm_job")
    looks = []
    for job, own in ranks.items():
        own.sort(key=lambda rank: rank.look.rank or 0)
        size, numbers = max((rank.look.size or 0 for rank in own), default=0), {rank.look.rank for rank in own}
        # A job's variables are its user's to set.
        is_countable = None not in numbers and size <= 2**20
        missing = [number for number in range(size) if number not in numbers] if is_countable else []
        frozen = [host for host in silent if missing and host in peers[job]]
        looks.append(JobLook(job, own, missing, frozen, slurm_job=slurm_jobs[job]))
    return looks
