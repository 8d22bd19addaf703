"""What the load tests of one node's GPUs are told, and what they find."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..health.model import Card

BURN, MEMORY, COPIES, DCGM = "burn", "memory", "copies", "dcgm"
TITLES = {BURN: "the burn-in", MEMORY: "the memory test", COPIES: "the copies", DCGM: "DCGM's diagnostics"}


@dataclass(frozen=True)
class Programme:
    # Of the whole burn-in, which has two halves.
    seconds: float
    dcgm_level: int
    # Stretches the deadlines.
    factor: int = 1


@dataclass(frozen=True)
class Burn:
    tflops: float
    products: int
    # Each check covers a batch of products.
    checks: int
    wrong: int
    # Its shape and the library. Only rates of the same product compare.
    product: str


@dataclass(frozen=True)
class MemoryTest:
    bytes: int
    blocks: int
    wrong: int = 0
    first_wrong: str = ""


@dataclass(frozen=True)
class Copies:
    host_gbs: float
    host_wrong: bool = False
    peer_gbs: float | None = None
    # The bus ids of the GPUs that did not get what this one sent.
    garbled: list[str] = field(default_factory=list)


@dataclass
class UnderLoad:
    """From the samples that were taken while the products ran."""

    samples: int = 0
    sm_mhz: int | None = None
    # These four are the highest that were seen.
    celsius: int | None = None
    watts: int | None = None
    pcie_generation: int | None = None
    pcie_width: int | None = None
    # The number of samples with each.
    slowdowns: dict[str, int] = field(default_factory=dict)
    # By how much each counter grew.
    corrected: int = 0
    uncorrected: int = 0
    pcie_replays: int = 0


@dataclass
class GpuLoad:
    # As it was before the load.
    card: Card
    burns: list[Burn] = field(default_factory=list)
    memory: MemoryTest | None = None
    copies: list[Copies] = field(default_factory=list)
    under_load: UnderLoad = field(default_factory=UnderLoad)
    # How it failed. It then takes no further part.
    failure: str = ""
    failed_in: str = ""


@dataclass(frozen=True)
class DcgmProblem:
    test: str
    # Fail or Warn.
    status: str
    # It is about the set-up, such as the persistence mode.
    of_software: bool
    gpus: list[int]
    text: str


@dataclass(frozen=True)
class Dcgm:
    passed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    problems: list[DcgmProblem] = field(default_factory=list)


@dataclass
class NodeLoad:
    gpus: list[GpuLoad] = field(default_factory=list)
    dcgm: Dcgm | None = None
    has_dcgm: bool = False
    # By test: why it could not run on all GPUs.
    unable: dict[str, str] = field(default_factory=dict)
    # A failure that no single GPU accounts for.
    failure: str = ""
    # Why the tests were not begun, or were given up.
    given_up: str = ""
    has_job: bool = False
    # The test during which the node fell silent.
    lost_during: str = ""
