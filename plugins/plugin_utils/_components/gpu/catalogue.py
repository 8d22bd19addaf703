"""What each GPU needs and what each repository carries. These facts age; the logic that reads them should not.

A fact marked "unverified" was not checked against the vendor's own index or documentation.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

Modules = Literal["open", "proprietary"]
Source = Literal["nvidia", "distribution"]
Release = tuple[str, str]

# In each of these the first is preferred.
SOURCES: tuple[Source, ...] = ("nvidia", "distribution")
MODULES: tuple[Modules, ...] = ("open", "proprietary")
MAINTAINED_BRANCHES = (580, 595, 610, 620)

DEFAULT_CUDA = "13.0"
FIRST_OPEN_BRANCH = 515
LAST_PROPRIETARY_BRANCH = 610
# Any toolkit runs on the first driver of its major version, with fewer features than on the one shipped with it.
LOWEST_BRANCH = {11: 450, 12: 525, 13: 580}
# An older driver cannot compile the toolkit's PTX. Unverified before 12.6.
SHIPPED_BRANCH = {
    "11.5": 495,
    "11.7": 515,
    "11.8": 520,
    "12.0": 525,
    "12.1": 530,
    "12.2": 535,
    "12.3": 545,
    "12.4": 550,
    "12.5": 555,
    "12.6": 560,
    "12.8": 570,
    "12.9": 575,
    "13.0": 580,
    "13.1": 590,
    "13.2": 595,
    "13.3": 610,
    "13.4": 615,
}
# Debian's nvidia-cuda-toolkit depends on a libcuda of this branch or later.
LOWEST_BRANCH_FOR_DEBIANS_TOOLKIT = 495
# NCCL's builds have no kernels for compute capabilities under 6.0 after this release.
LAST_NCCL_BEFORE_PASCAL = "2.27"


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def within(version: str, pin: str) -> bool:
    """12.9 is within 12, but 2.27 is not within 2.2."""
    return f"{version}.".startswith(f"{pin}.")


@dataclass(frozen=True)
class Generation:
    name: str
    # Empty where the table cannot know it.
    compute_capability: str
    first_cuda: str
    first_branch: int
    last_cuda: str | None = None
    last_branch: int | None = None
    modules: tuple[Modules, ...] = MODULES


# Unverified: every first branch, every first CUDA but 12.8 for Blackwell, and the last CUDA for Kepler.
TOO_OLD = Generation("Fermi or older", "", "1.0", 0, "8.0", 390, ("proprietary",))
_KEPLER = Generation("Kepler", "3.5", "5.0", 0, "11.8", 470, ("proprietary",))
_EARLY_KEPLER = replace(_KEPLER, compute_capability="3.0", last_cuda="10.2")
_MAXWELL = Generation("Maxwell", "5.2", "6.5", 0, "12.9", 580, ("proprietary",))
_EARLY_MAXWELL = replace(_MAXWELL, compute_capability="5.0")
_PASCAL = Generation("Pascal", "6.1", "8.0", 0, "12.9", 580, ("proprietary",))
_P100 = replace(_PASCAL, compute_capability="6.0")
_TURING = Generation("Turing", "7.5", "10.0", 418)
_AMPERE = Generation("Ampere", "8.6", "11.1", 460)
_BLACKWELL = Generation("Blackwell", "10.0", "12.8", 570, modules=("open",))
_RTX_BLACKWELL = replace(_BLACKWELL, compute_capability="12.0")
UNKNOWN = Generation("unknown kind", "", "12.8", 570, modules=("open",))

# Each range of PCI device ids runs up to the start of the next. Checked against pci.ids up to Ada, and against
# third-party lists for Blackwell.
ID_RANGES = (
    (0x0000, TOO_OLD),
    (0x0FC0, _EARLY_KEPLER),  # GK107
    (0x1000, _KEPLER),  # GK110
    (0x102D, replace(_KEPLER, compute_capability="3.7")),  # GK210
    (0x102E, _KEPLER),  # GK110
    (0x1040, TOO_OLD),  # GF119, GF110, GT218
    (0x1180, _EARLY_KEPLER),  # GK104, GK106
    (0x1200, TOO_OLD),  # GF114, GF116
    (0x1280, _KEPLER),  # GK208
    (0x1340, _EARLY_MAXWELL),  # GM108, GM107
    (0x13C0, _MAXWELL),  # GM204, GM206
    (0x15C0, _P100),
    (0x1600, _MAXWELL),  # GM204
    (0x1700, _P100),
    (0x1740, _EARLY_MAXWELL),  # GM108, GM107
    (0x17C0, _MAXWELL),  # GM200
    (0x1B00, _PASCAL),
    (0x1D80, Generation("Volta", "7.0", "9.0", 0, "12.9", 580, ("proprietary",))),
    (0x1E00, _TURING),
    (0x2080, Generation("Ampere", "8.0", "11.0", 450)),  # GA100
    (0x2180, _TURING),  # TU116
    (0x2200, _AMPERE),  # GA102
    (0x2300, Generation("Hopper", "9.0", "11.8", 520)),
    (0x2340, Generation("Grace Hopper", "9.0", "12.2", 535, modules=("open",))),
    (0x2400, _AMPERE),  # GA103 to GA107
    (0x2680, Generation("Ada", "8.9", "11.8", 520)),
    (0x2900, _BLACKWELL),  # GB100, GB102
    (0x2A00, UNKNOWN),
    (0x2B80, _RTX_BLACKWELL),  # GB202 to GB207
    (0x2E00, Generation("Grace Blackwell", "12.1", "12.9", 580, modules=("open",))),  # GB10
    (0x2E80, UNKNOWN),
    (0x2F00, _RTX_BLACKWELL),  # GB205
    (0x2F80, UNKNOWN),
    (0x3180, Generation("Blackwell Ultra", "10.3", "12.9", 580, modules=("open",))),  # B300, GB300
    (0x3240, UNKNOWN),
)

# SXM modules whose boards of eight have NVSwitches; boards of four have none. Unverified: 2328, 290a, 2920.
HGX_GPUS = 8
NVLINK5_IDS = frozenset({"2901", "2909", "290a", "2920", "3182"})
_HGX_AMPERE = {"20b0", "20b2", "20b3", "20bd", "20f3"}
_HGX_HOPPER = {"2324", "2328", "2329", "232c", "2330", "2335", "2339"}
HGX_IDS = NVLINK5_IDS | _HGX_AMPERE | _HGX_HOPPER
# GB200 and GB300, whose NVLink spans the hosts of a rack.
RACK_NVLINK_IDS = frozenset({"2941", "31c2", "31c3"})


@dataclass(frozen=True)
class Offer:
    """What one source carries for one platform."""

    cudas: tuple[str, ...]
    branches: tuple[int, ...]
    modules: tuple[Modules, ...] = MODULES
    fabric_manager: bool = True

    def carries(self, branch: int, modules: Modules, with_fabric_manager: bool) -> bool:
        return branch in self.branches and modules in self.modules and (self.fabric_manager or not with_fabric_manager)


def _nvidia(first_cuda: str, first_branch: int) -> Offer:
    # Short-lived branches before 560 are left out, since their packages are named differently.
    branches = (535, 550, 560, 565, 570, 575, 580, 590, 595, 610, 615, 620)
    return Offer(
        tuple(cuda for cuda in SHIPPED_BRANCH if numbers(cuda) >= numbers(first_cuda)),
        tuple(branch for branch in branches if branch >= first_branch),
    )


def _debian(cuda: str, *branches: int) -> Offer:
    # The open modules lag the libraries on Debian 12, and do not compile on Debian 13.
    return Offer((cuda,), branches, ("proprietary",), fabric_manager=False)


# Debian's own rows agree with its index. Of NVIDIA's, users report the first CUDA for Debian 12 and the first branch
# for Debian 13, and both rows of Ubuntu 26.04. All the rest is unverified.
OFFERS: dict[tuple[Source, Release, str], Offer] = {
    ("nvidia", ("Debian", "12"), "x86_64"): _nvidia("12.3", 560),
    ("nvidia", ("Debian", "12"), "aarch64"): _nvidia("13.1", 590),
    ("nvidia", ("Debian", "13"), "x86_64"): _nvidia("13.1", 590),
    ("nvidia", ("Debian", "13"), "aarch64"): _nvidia("13.1", 590),
    ("nvidia", ("Ubuntu", "22.04"), "x86_64"): _nvidia("11.7", 535),
    ("nvidia", ("Ubuntu", "22.04"), "aarch64"): _nvidia("11.7", 535),
    ("nvidia", ("Ubuntu", "24.04"), "x86_64"): _nvidia("12.5", 560),
    ("nvidia", ("Ubuntu", "24.04"), "aarch64"): _nvidia("12.5", 560),
    ("nvidia", ("Ubuntu", "26.04"), "x86_64"): _nvidia("13.3", 595),
    ("nvidia", ("Ubuntu", "26.04"), "aarch64"): _nvidia("13.3", 595),
    ("distribution", ("Debian", "12"), "x86_64"): _debian("11.8", 470, 535),
    ("distribution", ("Debian", "12"), "aarch64"): _debian("11.8", 470, 535),
    ("distribution", ("Debian", "13"), "x86_64"): _debian("12.4", 550),
    ("distribution", ("Debian", "13"), "aarch64"): _debian("12.4", 550),
    ("distribution", ("Ubuntu", "22.04"), "x86_64"): Offer(("11.5",), (470, 535, 570, 580)),
    ("distribution", ("Ubuntu", "22.04"), "aarch64"): Offer(("11.5",), (535, 570, 580)),
    ("distribution", ("Ubuntu", "24.04"), "x86_64"): Offer(("12.0",), (535, 570, 580)),
    ("distribution", ("Ubuntu", "24.04"), "aarch64"): Offer(("12.0",), (535, 570, 580)),
    ("distribution", ("Ubuntu", "26.04"), "x86_64"): Offer(("12.4", "13.1"), (580, 595, 615)),
    ("distribution", ("Ubuntu", "26.04"), "aarch64"): Offer(("12.4", "13.1"), (580, 595, 615)),
}
