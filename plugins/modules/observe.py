#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run one phase of the checks."""

from __future__ import annotations

DOCUMENTATION = r"""
module: observe
short_description: Run one phase of the checks
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - Its action asks the checks for this phase's requests, and sends a node all of its own in one visit.
options:
  phase:
    description: The phase, for the action.
    type: str
    choices: [prepare, exercise, retry, rails, inspect, measure, stand_by, burn_in, collectives, launch, nccl_tests,
              recheck, clean_up]
  network_only:
    description: For the action. Ask only the checks of the network.
    type: bool
    default: false
  end_early_probe:
    description: For the action. Keep only whether links are broken, and forget all results.
    type: bool
    default: false
  calls:
    description: What the action sends to the node. Each has a C(step), its C(request) and its deadline in C(seconds).
    type: list
    elements: dict
attributes:
  check_mode:
    description: Launches nothing.
    support: partial
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Run one phase of the checks
  ringup.cluster.observe:
    phase: prepare
"""

RETURN = r"""
outcomes:
  description: For each call, its C(result) or its C(error).
  type: list
  elements: dict
  returned: success
clock:
  description: The node's time when the calls began, and when they had ended.
  type: list
  elements: float
  returned: success
"""

import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._checks import side_by_side
from ..module_utils._checks.loader import load


def work(module: AnsibleModule) -> dict[str, Any]:
    began = time.time()
    calls = [side_by_side.Call(load(one["step"]), one["request"], one["seconds"]) for one in module.params["calls"]]
    return {"outcomes": side_by_side.run(calls), "clock": [began, time.time()]}


def main() -> None:
    module = AnsibleModule(argument_spec={"calls": {"type": "list", "elements": "dict", "required": True}})
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
