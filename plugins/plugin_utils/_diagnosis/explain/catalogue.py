"""Every known cause. The filter, the smoke test's diagnosis and docs/troubleshooting.md all read this one table."""

from __future__ import annotations

from .signatures import launch, network, node

SECTIONS = {
    "Starting a job": launch.SIGNATURES,
    "The network": network.SIGNATURES,
    "A node and its GPUs": node.SIGNATURES,
}
SIGNATURES = tuple(signature for section in SECTIONS.values() for signature in section)
