"""Whether the nodes reach each other on the ports that jobs use, and can log in to each other."""

from __future__ import annotations

from ....module_utils._checks.mesh.steps import LISTEN, PROBE
from ..check import Check, Part, Phase
from .findings import mesh_findings
from .requests import listen_requests, probe_requests

CHECK = Check(
    [Part(LISTEN, Phase.PREPARE, listen_requests), Part(PROBE, Phase.EXERCISE, probe_requests)], mesh_findings
)
