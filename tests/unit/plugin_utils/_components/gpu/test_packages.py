import pytest

from plugins.plugin_utils._components.gpu.catalogue import OFFERS
from plugins.plugin_utils._components.gpu.driver_names import whole
from plugins.plugin_utils._components.gpu.packages import components, cuda_packages, repository
from plugins.plugin_utils._components.gpu.stack import NodeStack

D12, D13, U24 = ("Debian", "12"), ("Debian", "13"), ("Ubuntu", "24.04")


def node(branch, modules="open", fabric_manager=True, nvlink5=False):
    return NodeStack(branch, modules, fabric_manager, nvlink5, "install", [])


@pytest.mark.parametrize(
    ("release", "architecture", "path"), [(U24, "x86_64", "ubuntu2404/x86_64"), (D13, "aarch64", "debian13/sbsa")]
)
def test_repository_paths(release, architecture, path):
    assert repository(release, architecture).path == path


@pytest.mark.parametrize(("source", "release", "architecture"), OFFERS)
def test_every_platform_has_a_key_and_components(source, release, architecture):
    found = repository(release, architecture)
    assert found.fingerprint[32:] == found.key_file.removesuffix(".pub").upper()
    assert ("contrib" in components(release, source)) == (release[0] == "Debian")


@pytest.mark.parametrize(
    ("release", "source", "stack", "dkms", "fabric_manager"),
    [
        (U24, "nvidia", node(595), "nvidia-dkms-open", ["nvidia-fabricmanager"]),
        (U24, "nvidia", node(580), "nvidia-dkms-580-open", ["nvidia-fabricmanager"]),
        (U24, "nvidia", node(570, "proprietary"), "nvidia-dkms-570", ["nvidia-fabricmanager-570"]),
        (U24, "distribution", node(580), "nvidia-dkms-580-server-open", ["nvidia-fabricmanager-580"]),
        (D12, "nvidia", node(580, fabric_manager=False), "nvidia-kernel-open-dkms", []),
        (D12, "distribution", node(535, "proprietary", False), "nvidia-kernel-dkms", []),
        (D12, "distribution", node(470, "proprietary", False), "nvidia-tesla-470-kernel-dkms", []),
    ],
)
def test_driver_names(release, source, stack, dkms, fabric_manager):
    found = whole(release[0], source, stack)
    assert (found.packages[0], [name for name in found.packages if "fabric" in name]) == (dkms, fabric_manager)
    assert found.pinning == (f"nvidia-driver-pinning-{stack.driver_branch}" if source == "nvidia" else None)


def test_packages_with_versions_of_their_own():
    assert "nvlsm" in whole("Ubuntu", "nvidia", node(580, nvlink5=True)).extras
    assert whole("Debian", "distribution", node(535, "proprietary", False)).extras == ["nvidia-persistenced"]


@pytest.mark.parametrize(
    ("source", "cuda", "first", "home"),
    [
        ("nvidia", "13.1", "cuda-compiler-13-1", "/usr/local/cuda-13.1"),
        ("distribution", "12.4", "nvidia-cuda-toolkit", "/usr"),
        ("distribution", "13.1", "cuda-toolkit-13-1", "/usr/local/cuda-13.1"),
    ],
)
def test_toolkit(source, cuda, first, home):
    found = cuda_packages(D13, source, cuda)
    assert (found.packages[0], found.home) == (first, home)
