#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Look at a node's GPUs, their driver and its RDMA ports."""

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_state
short_description: Look at a node's GPUs, their driver and its RDMA ports
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
attributes:
  check_mode:
    description: It changes nothing in any mode.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Look at a node's GPUs, their driver and its RDMA ports
  ringup.cluster.gpu_state:
"""

RETURN = r"""
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._checks.gpu_state.state import gpu_state


def work(module: AnsibleModule) -> dict[str, Any]:
    return {"state": asdict(gpu_state())}


def main() -> None:
    module = AnsibleModule(
        argument_spec={},
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
