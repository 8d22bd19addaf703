"""The names of the repositories, and of the toolkit's packages."""

from __future__ import annotations

from dataclasses import dataclass

from .catalogue import Release, numbers

NVIDIA_URL = "https://developer.download.nvidia.com/compute/cuda/repos"

_FOLDERS = {"x86_64": "x86_64", "aarch64": "sbsa"}
_KEY_3BF863CC = ("3bf863cc.pub", "EB693B3035CD5710E231E123A4B469963BF863CC")
_REPOSITORIES = {
    ("Debian", "12"): ("debian12", _KEY_3BF863CC),
    ("Debian", "13"): ("debian13", ("8793F200.pub", "02182E60104FCDC26EAE1B8597A5D4CB8793F200")),
    ("Ubuntu", "22.04"): ("ubuntu2204", _KEY_3BF863CC),
    ("Ubuntu", "24.04"): ("ubuntu2404", _KEY_3BF863CC),
    ("Ubuntu", "26.04"): ("ubuntu2604", ("60DF8A40.pub", "14BAFBC7562AD710CA04E69905FBB6DA60DF8A40")),
}
_COMPONENTS = {
    ("Debian", "nvidia"): ["contrib"],
    ("Debian", "distribution"): ["contrib", "non-free", "non-free-firmware"],
    ("Ubuntu", "nvidia"): [],
    ("Ubuntu", "distribution"): ["restricted", "universe", "multiverse"],
}
# cuda-toolkit-X-Y is these, the desktop tools and the documentation.
_TOOLKIT = ("cuda-compiler", "cuda-libraries", "cuda-libraries-dev", "cuda-command-line-tools", "cuda-nvml-dev")


@dataclass(frozen=True)
class Repository:
    path: str
    key_file: str
    fingerprint: str


@dataclass(frozen=True)
class CudaPackages:
    packages: list[str]
    home: str


def repository(release: Release, architecture: str) -> Repository:
    name, key = _REPOSITORIES[release]
    return Repository(f"{name}/{_FOLDERS[architecture]}", *key)


def components(release: Release, source: str) -> list[str]:
    """The components of the distribution's archive that must be enabled."""
    return list(_COMPONENTS[release[0], source])


def cuda_packages(release: Release, source: str, cuda: str) -> CudaPackages:
    """The names are the same on every release. They leave out the desktop tools only without apt's recommends."""
    if source == "distribution" and numbers(cuda) < (13, 0):
        return CudaPackages(["nvidia-cuda-toolkit"], "/usr")
    # Ubuntu ships CUDA 13 in NVIDIA's layout.
    names = ("cuda-toolkit",) if source == "distribution" else _TOOLKIT
    return CudaPackages([f"{name}-{cuda.replace('.', '-')}" for name in names], f"/usr/local/cuda-{cuda}")
