"""The GPU stack that a set of hosts would get."""

from __future__ import annotations

DOCUMENTATION = r"""
name: gpu_stack
short_description: Choose a driver for each host, and one CUDA for all
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Works out the stack that suits every GPU from PCI device ids and distributions, as the C(site) playbook does.
  - It contacts no host and no repository. Where no stack fits, it fails and names the hosts in conflict.
options:
  _input:
    description:
      - A mapping from each host to its C(distribution), C(version), C(architecture) and C(gpus).
      - C(gpus) holds one PCI device id for each GPU, as V(2330), V(0x2330) or V(10de:2330).
      - A host may also have C(nvswitch), which is otherwise inferred from its GPUs; C(driver) and C(modules), for a
        driver that is installed already; and C(replace_driver), the consent to replace that one.
    type: dict
    required: true
  cuda:
    description: The CUDA version, such as V(12) or V(12.9).
    type: str
    aliases: [cuda_version]
  driver_branch:
    description: The driver branch of every host, such as V(580).
    type: int
  modules:
    description: The kernel modules of every host.
    type: str
    choices: [open, proprietary]
  nccl:
    description: The NCCL version, such as V(2.27) or V(2.27.5). Quote one that ends in a zero.
    type: str
  source:
    description: Whose packages to use. V(auto) is NVIDIA's, or the distribution's where only those fit.
    type: str
    choices: [auto, nvidia, distribution]
    default: auto
"""

EXAMPLES = r"""
- name: Show that V100 beside H100 means CUDA 12.9
  ansible.builtin.debug:
    msg: "{{ machines | ringup.cluster.gpu_stack }}"
  vars:
    machines:
      old: {distribution: Ubuntu, version: "22.04", architecture: x86_64, gpus: ["1db6"]}
      new: {distribution: Ubuntu, version: "24.04", architecture: x86_64, gpus: ["2330", "2330"]}

- name: Show the drivers that a pinned CUDA needs
  ansible.builtin.debug:
    msg: "{{ (machines | ringup.cluster.gpu_stack(cuda='12.8')).nodes }}"
"""

RETURN = r"""
_value:
  description: The stack.
  type: dict
  contains:
    cuda:
      description: The CUDA version, or null if no host has a GPU.
      type: str
    source:
      description: V(nvidia) or V(distribution).
      type: str
    nccl:
      description: The NCCL version that was asked for, or null. The exact one depends on the package index.
      type: str
    nodes:
      description:
        - For each host with a GPU, its C(driver_branch), C(modules), C(fabric_manager), C(nvlink5),
          C(compute_capabilities), and C(action), which is V(install), V(keep) or V(replace).
      type: dict
    without_gpu:
      description: The hosts that have no NVIDIA GPU.
      type: list
      elements: str
    findings:
      description: Remarks, in the form that the report has.
      type: list
      elements: dict
    warnings:
      description: The findings that are warnings, as text.
      type: list
      elements: str
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleFilterError

from ..plugin_utils._ansible.variables import read_boolean
from ..plugin_utils._components.gpu.request import read_hosts, read_pins
from ..plugin_utils._components.gpu.stack import plan_stack
from ..plugin_utils._diagnosis.findings import RefusedError


def gpu_stack(hosts: Any, **pins: Any) -> dict[str, Any]:
    try:
        stack = plan_stack(read_hosts(hosts, read_boolean), read_pins(pins))
    except RefusedError as refusal:
        # The text of a finding cuts a long list of hosts short, and here no report holds the rest.
        lines = (f"{', '.join(one.hosts)}: {one.evidence} {one.fix}".strip(": ") for one in refusal.findings)
        raise AnsibleFilterError("\n".join(lines)) from None
    return {**asdict(stack), "warnings": [str(one) for one in stack.findings if one.severity == "warning"]}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"gpu_stack": gpu_stack}
