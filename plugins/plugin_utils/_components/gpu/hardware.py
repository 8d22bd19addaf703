"""Which PCI functions are GPUs, and of what kind. This needs no driver."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence

from ....module_utils._survey.facts import PciDevice
from .catalogue import HGX_GPUS, HGX_IDS, ID_RANGES, NVLINK5_IDS, Generation

_NVIDIA = "10de"
_VGA_AND_3D = ("0300", "0302")
_OTHER_BRIDGE = "0680"
# Parts of nForce chipsets have the class of an NVSwitch too, and lower ids.
_FIRST_NVSWITCH = 0x1AC0
_ID = re.compile(r"(?:(?:0x)?([0-9a-f]{4}):)?(?:0x)?([0-9a-f]{4})")


def gpu_devices(pci: Sequence[PciDevice]) -> list[PciDevice]:
    return [one for one in pci if one.vendor == _NVIDIA and one.pci_class.startswith(_VGA_AND_3D)]


def gpu_ids(pci: Sequence[PciDevice]) -> list[str]:
    return [one.device for one in gpu_devices(pci)]


def has_nvswitch(pci: Sequence[PciDevice]) -> bool:
    """Whether an NVSwitch is on the PCI bus. Those of NVLink 5 never are."""
    bridges = (one.device for one in pci if one.vendor == _NVIDIA and one.pci_class.startswith(_OTHER_BRIDGE))
    return any(int(one, 16) >= _FIRST_NVSWITCH for one in bridges)


def is_hgx(ids: Sequence[str]) -> bool:
    return sum(one in HGX_IDS for one in ids) >= HGX_GPUS


def uses_nvlink5(ids: Sequence[str]) -> bool:
    return not NVLINK5_IDS.isdisjoint(ids)


def nvidia_id(given: str) -> str | None:
    """The device id as four lower-case digits, or None for another vendor's device."""
    match = _ID.fullmatch(given.strip().lower())
    if not match:
        raise ValueError(f"{given!r} is not a PCI device id.")
    return match[2] if match[1] in (None, _NVIDIA) else None


def generation(device_id: str) -> Generation:
    """Ids that the table lacks are `UNKNOWN`, and those of Fermi and older are `TOO_OLD`."""
    digits = nvidia_id(device_id)
    if digits is None:
        raise ValueError(f"{device_id!r} is not a device of NVIDIA's.")
    return ID_RANGES[bisect_right([first for first, _ in ID_RANGES], int(digits, 16)) - 1][1]
