"""A node's plan for the tools of those who train."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class JobToolsPlan:
    packages: list[str]
    # What the RDMA adapters call for, even if a bundle or an image lacks it.
    for_rdma: list[str] = field(default_factory=list)
    # The text of the settings for `ringup health`. Empty where all are the defaults.
    health_settings: str = ""
