import pytest

from plugins.module_utils._survey.facts import PciDevice
from plugins.plugin_utils._components.gpu.catalogue import ID_RANGES, TOO_OLD, UNKNOWN
from plugins.plugin_utils._components.gpu.hardware import generation, gpu_ids, has_nvswitch


def pci(*devices):
    return [PciDevice(f"0000:{n:02x}:00.0", *one.split()) for n, one in enumerate(devices)]


def test_only_nvidia_display_functions_are_gpus():
    others = ["10de 10f1 040300", "10de 22a3 068000", "10de 1ad8 0c0330", "1a03 2000 030000"]
    assert gpu_ids(pci("10de 1c03 030000", *others, "10de 2330 030200")) == ["1c03", "2330"]


@pytest.mark.parametrize(
    ("devices", "found"),
    [
        (["10de 2330 030200", "10de 22a3 068000"], True),
        (["10de 2330 030200"] * 8, False),
        (["10de 2901 030200"] * 8, False),
        (["10de 2901 030200"], False),
        (["10de 03ef 068000", "10de 22b1 060400", "8086 7113 068000"], False),
    ],
)
def test_nvswitch(devices, found):
    assert has_nvswitch(pci(*devices)) is found


@pytest.mark.parametrize(
    ("ids", "name", "capability"),
    [
        ("0ff2 118f", "Kepler", "3.0"),
        ("1023 128b", "Kepler", "3.5"),
        ("102d 0x102D 10DE:102d", "Kepler", "3.7"),
        ("13bd 174d", "Maxwell", "5.0"),
        ("13f2 1617 17fd", "Maxwell", "5.2"),
        ("15f8 1725", "Pascal", "6.0"),
        ("1bb1 1c03 1d01", "Pascal", "6.1"),
        ("1d81 1db6 1df6", "Volta", "7.0"),
        ("1e02 1eb8 2184", "Turing", "7.5"),
        ("20b2", "Ampere", "8.0"),
        ("2204 25b6", "Ampere", "8.6"),
        ("26b9 27b8", "Ada", "8.9"),
        ("2330 2335", "Hopper", "9.0"),
        ("2342", "Grace Hopper", "9.0"),
        ("2901 2941", "Blackwell", "10.0"),
        ("2b85 2f04", "Blackwell", "12.0"),
        ("3182", "Blackwell Ultra", "10.3"),
        ("0000 06d1 1091 1244", TOO_OLD.name, ""),
        ("3041 4000 ffff", UNKNOWN.name, ""),
    ],
)
def test_generations(ids, name, capability):
    assert {(one.name, one.compute_capability) for one in map(generation, ids.split())} == {(name, capability)}


def test_the_ranges_are_in_order():
    starts = [start for start, _ in ID_RANGES]
    assert starts == sorted(set(starts))
