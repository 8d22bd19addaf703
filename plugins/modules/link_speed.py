#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Measure the links between the nodes."""

from __future__ import annotations

DOCUMENTATION = r"""
module: link_speed
short_description: Measure the links between the nodes
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  run_id:
    description: The same on all nodes. An agent obeys no other.
    type: str
    required: true
  address:
    description: Start this node's agent on this address.
    type: str
  lifetime:
    description: Seconds after which the kernel ends the agent.
    type: int
    default: 120
  agents:
    description: Without O(address), measure between these agents and then end them. Each is a name, address and port.
    type: list
    elements: list
    default: []
attributes:
  check_mode:
    description: Opens no port.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Measure the links between the nodes
  ringup.cluster.link_speed:
    run_id: example0001
    address: 127.0.0.1
"""

RETURN = r"""
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import options
from ..module_utils._base.errors import run_module
from ..module_utils._checks.link_speed.conduct import conduct, start


def work(module: AnsibleModule) -> dict[str, Any]:
    given, run_id = module.params, options.run_id(module.params["run_id"])
    if module.check_mode:
        return {"skipped": True, "msg": "Check mode opens no port."}
    if given["address"]:
        return {"port": start(options.address(given["address"]), run_id, given["lifetime"])}
    return {"speeds": asdict(conduct({name: (address, port) for name, address, port in given["agents"]}, run_id))}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "run_id": {"type": "str", "required": True},
            "address": {"type": "str"},
            "lifetime": {"type": "int", "default": 120},
            "agents": {"type": "list", "elements": "list", "default": []},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
