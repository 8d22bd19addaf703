"""Which framework build each kind of node gets, and how Horovod is compiled for it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ....module_utils._components.frameworks.recipe import Candidate, Recipe, digest
from ..._diagnosis.findings import RefusedError, error
from ..._plan.platforms import RELEASES
from ..._settings.settings import Settings
from ..gpu.catalogue import numbers

COLLECTION = Path(__file__).parents[4]
SOURCE = "horovod==0.28.1 --hash=sha256:92a43f5a94c43907a56805bad15f19700c62ffc83b7ca483f9e104e229f67ef0"
TENSORFLOW = "2.22.0"
TENSORFLOW_CUDA = "12"
# Builds that the default index does not carry.
PYTORCH_INDEX = "https://download.pytorch.org/whl"
# The lowest compute capability of any of PyTorch's CUDA builds for arm64.
_LOWEST_ON_ARM = "8.0"
# What Horovod, its build and the examples import.
_COMMON = ("cffi", "cloudpickle", "numpy", "packaging", "psutil", "pyarrow", "pyyaml", "setuptools>=70.1")


@dataclass(frozen=True)
class TorchBuild:
    cuda_major: str | None
    version: str
    variant: str
    lowest: str = "0"
    highest: str = "99"
    # The architectures on which this is the default index's plain build.
    plain_on: tuple[str, ...] = ()
    last_python: str = "3.14"


# The first that fits is taken. The ranges of compute capabilities are unverified, so the build checks the real ones.
TORCH_BUILDS = (
    TorchBuild(None, "2.13.0", "cpu"),
    TorchBuild("13", "2.13.0", "cu130", "7.5", plain_on=("x86_64", "aarch64")),
    TorchBuild("12", "2.10.0", "cu128", "7.0", plain_on=("x86_64",)),
    TorchBuild("12", "2.7.1", "cu126", "5.0", "9.0", plain_on=("x86_64",), last_python="3.13"),
    TorchBuild("11", "2.7.1", "cu118", "3.7", "9.0", last_python="3.13"),
)


@dataclass(frozen=True)
class Gpus:
    cuda: str
    cuda_home: str
    # Each compute capability, with the hosts that have it.
    capabilities: dict[str, list[str]]


@dataclass(frozen=True)
class Kind:
    """Nodes of one kind can share one build."""

    distribution: str
    version: str
    architecture: str
    mpi: str
    cpu_flags: frozenset[str]


@cache
def patches(platform: str = "") -> dict[str, str]:
    """Those for a newer compiler go only where they are needed, so that the other platforms' caches go on serving."""
    folder = COLLECTION / "roles/horovod/files/patches"
    is_newer = any(
        platform.startswith(f"{name} {version} ") and one.gcc >= 14 for (name, version), one in RELEASES.items()
    )
    found = [*folder.glob("*.patch"), *(folder.glob("gcc-14/*.patch") if is_newer else ())]
    return {path.name: path.read_text() for path in sorted(found)}


def torch_build(gpus: Gpus | None) -> TorchBuild:
    major, capabilities = (gpus.cuda.split(".")[0], gpus.capabilities) if gpus else (None, {})
    for build in TORCH_BUILDS:
        if build.cuda_major == major and all(
            numbers(build.lowest) <= numbers(c) <= numbers(build.highest) for c in capabilities
        ):
            return build
    ends = sorted(capabilities, key=numbers)
    hosts = dict.fromkeys(host for one in (*ends[:1], *ends[-1:]) for host in capabilities[one])
    evidence = f"No known PyTorch for CUDA {major} runs on GPUs of capability {', '.join(ends)}."
    raise RefusedError([error("horovod-build", hosts, evidence, "Split the cluster, or set ringup_frameworks to [].")])


def _check_wheel_exists(build: TorchBuild, kind: Kind, gpus: Gpus) -> None:
    fix = "Set ringup_frameworks to [], or name a build of your own with ringup_pytorch_version."
    too_old = [one for one in gpus.capabilities if numbers(one) < numbers(_LOWEST_ON_ARM)]
    if kind.architecture == "aarch64" and too_old:
        evidence = f"PyTorch for arm64 needs GPUs of capability {_LOWEST_ON_ARM} or more, not {', '.join(too_old)}."
        hosts = [host for one in too_old for host in gpus.capabilities[one]]
        raise RefusedError([error("horovod-build", hosts, evidence, fix)])
    python = RELEASES[kind.distribution, kind.version].python
    if numbers(python) > numbers(build.last_python):
        evidence = (
            f"These GPUs and CUDA {gpus.cuda} need PyTorch {build.version}, which has no build for the "
            f"Python {python} of {kind.distribution} {kind.version}."
        )
        hosts = gpus.capabilities[min(gpus.capabilities, key=numbers)] if gpus.capabilities else []
        raise RefusedError([error("horovod-build", hosts, evidence, fix)])


def _pytorch(kind: Kind, gpus: Gpus | None, settings: Settings) -> list[Candidate]:
    build, pinned = torch_build(gpus), settings.pytorch_version
    if gpus and not pinned:
        _check_wheel_exists(build, kind, gpus)
    version, _, variant = (pinned or build.version).partition("+")
    plain, marked = Candidate(f"torch=={version}"), f"torch=={version}+{variant or build.variant}"
    if not pinned and kind.architecture in build.plain_on:
        return [plain]
    candidates = [Candidate(marked)]
    # A user who names an index wants no other to be asked.
    if not settings.pip_index_url:
        candidates.append(Candidate(marked, f"{PYTORCH_INDEX}/{variant or build.variant}"))
    if not variant:
        candidates.append(plain)
    return candidates


def _tensorflow(kind: Kind, gpus: Gpus | None, settings: Settings) -> tuple[list[Candidate], list[str]]:
    version = settings.tensorflow_version or TENSORFLOW
    if gpus:
        name = "tensorflow[and-cuda]"
    elif kind.architecture == "x86_64":
        name = "tensorflow-cpu"
    else:
        name = "tensorflow"
    return [Candidate(f"{name}=={version}")], [f"tf-keras=={'.'.join(version.split('.')[:2])}.*"]


def _variables(framework: str, kind: Kind, gpus: Gpus | None) -> dict[str, str]:
    parts = {"PYTORCH": False, "TENSORFLOW": False, "MXNET": False, "GLOO": False, "NVTX": False, "MPI": True}
    parts[framework.upper()] = True
    variables = {f"HOROVOD_{'WITH' if wanted else 'WITHOUT'}_{name}": "1" for name, wanted in parts.items()}
    # By default the build uses the CPU flags of the node that compiles. An empty value counts as unset.
    variables["HOROVOD_BUILD_ARCH_FLAGS"] = " ".join(f"-m{flag}" for flag in sorted(kind.cpu_flags)) or "-pipe"
    # CMake 4 refuses the oldest of the bundled projects.
    variables["CMAKE_POLICY_VERSION_MINIMUM"] = "3.5"
    if gpus:
        variables.update(HOROVOD_GPU_OPERATIONS="NCCL", HOROVOD_NCCL_LINK="SHARED")
        variables.update(CUDA_HOME=gpus.cuda_home, HOROVOD_CUDA_HOME=gpus.cuda_home)
    if gpus and gpus.capabilities:
        variables["HOROVOD_BUILD_CUDA_CC_LIST"] = ",".join(
            c.replace(".", "") for c in sorted(gpus.capabilities, key=numbers)
        )
    return variables


def recipe(framework: str, kind: Kind, gpus: Gpus | None, settings: Settings) -> Recipe:
    alone: list[str] = []
    extras = []
    if framework == "pytorch":
        candidates = _pytorch(kind, gpus, settings)
        if settings.spark:
            extras.append("pyspark")
    else:
        # tf-keras requires the package tensorflow, which would be unpacked over tensorflow-cpu.
        candidates, alone = _tensorflow(kind, gpus, settings)
    target = {
        "platform": f"{kind.distribution} {kind.version} {kind.architecture}",
        "cuda": gpus.cuda if gpus else "",
        "capabilities": " ".join(sorted(gpus.capabilities, key=numbers)) if gpus else "",
    }
    if not settings.horovod:
        packages = sorted({"numpy", *extras, *settings.pip_packages})
        return Recipe(framework, candidates, packages, settings.pip_index_url, target, alone=alone)
    target.update(
        mpi=kind.mpi, mpi_prefix=settings.mpi_prefix or "", source=SOURCE, patches=digest(patches(target["platform"]))
    )
    packages = sorted({*_COMMON, *extras, *settings.pip_packages})
    return Recipe(
        framework, candidates, packages, settings.pip_index_url, target, _variables(framework, kind, gpus), alone
    )
