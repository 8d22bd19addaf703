"""Saved output of nvidia-smi, as findings."""

from __future__ import annotations

DOCUMENTATION = r"""
name: gpu_health
short_description: Judge the GPUs in saved output of nvidia-smi
version_added: 0.2.0
author: The ringup.cluster maintainers
description:
  - Reads the output of C(nvidia-smi -q -x) as the passive checks do, and compares the hosts' numbers of GPUs.
  - The output of C(nvidia-smi nvlink --status) may follow in the same text. The NVLinks are then judged too.
  - A text without a whole report gives a finding that says so.
options:
  _input:
    description: For each host, the output as a string or a list of lines.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Judge a report that a vendor has sent
  ansible.builtin.debug:
    msg: "{{ {'gpu7': lookup('ansible.builtin.file', 'gpu7.xml')} | ringup.cluster.gpu_health }}"
"""

RETURN = r"""
_value:
  description: The findings, the gravest first. Empty for healthy GPUs.
  type: list
  elements: dict
  contains:
    id:
      description: A heading of docs/troubleshooting.md, or V(not-proven) for a text that cannot be read.
      type: str
    severity:
      description: V(error) or V(warning).
      type: str
    hosts:
      description: The hosts at fault.
      type: list
      elements: str
    evidence:
      description: The GPUs, each with its index and bus id, and what was seen.
      type: str
    fix:
      description: Whether to reset, reboot or replace.
      type: str
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleFilterError

from ..plugin_utils._diagnosis.health.saved import saved_findings


def _text(host: object, output: Any) -> str:
    if isinstance(output, str):
        return output
    if isinstance(output, Sequence) and all(isinstance(line, str) for line in output):
        return "\n".join(output)
    raise AnsibleFilterError(f"gpu_health got no text for {host}. For a registered command, pass its stdout.")


def gpu_health(outputs: Any) -> list[dict[str, Any]]:
    if not isinstance(outputs, Mapping):
        raise AnsibleFilterError("gpu_health takes a mapping from each host to the output of `nvidia-smi -q -x`.")
    return [asdict(one) for one in saved_findings({str(host): _text(host, text) for host, text in outputs.items()})]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"gpu_health": gpu_health}
