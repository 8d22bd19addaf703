"""The GPUs and the NVSwitch that a node's jobs can use."""

from __future__ import annotations

from ..._plan.model import Node
from . import hardware


def gpu_ids(node: Node) -> list[str]:
    ids = hardware.gpu_ids(node.survey.pci) if node.settings.use_gpus else []
    visible = len(node.survey.gpu.state.gpus)
    # A container sees all of its host's PCI devices, but may use only those that it was given.
    return ids[:visible] if node.survey.platform.container and visible else ids


def has_nvswitch(node: Node) -> bool:
    """Whether this host must run Fabric Manager.

    From NVLink 5 on, the switches are not on the PCI bus, and are managed through a bridge that is. The GPUs alone
    say nothing: a guest has neither switch nor bridge where its host runs the fabric.
    """
    return hardware.has_nvswitch(node.survey.pci) or node.survey.gpu.nvlink5_bridge
