#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring large files to many nodes through a tree."""

from __future__ import annotations

DOCUMENTATION = r"""
module: spread
short_description: Bring large files to many nodes through a tree
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  step:
    description: What to do. The action of this name takes V(seed), V(listen), V(conduct) and V(receive).
    type: str
    choices: [lacking, empty_inbox, listen, conduct]
    required: true
  cargo:
    description: The folder, and the files' checksums and sizes.
    type: dict
    required: true
  login_user:
    description: Who sends what is lacking.
    type: str
  address:
    description: This node's address on the cluster network.
    type: str
  token:
    description: What the listeners of this run obey.
    type: str
  lifetime:
    description: Seconds that a listener waits for the conductor.
    type: int
    default: 120
  places:
    description: Each node's listener, as address and port.
    type: dict
    default: {}
  holders:
    description: The nodes that have all files.
    type: list
    elements: str
    default: []
  first:
    description: Start the work, unless it runs already. Otherwise only wait for it.
    type: bool
    default: false
attributes:
  check_mode:
    description: Copies nothing.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Bring large files to many nodes through a tree
  ringup.cluster.spread:
    step: seed
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import background, options
from ..module_utils._base.errors import run_module
from ..module_utils._transfer import agent, tree
from ..module_utils._transfer.cargo import Cargo


def work(module: AnsibleModule) -> dict[str, Any]:
    given, step, cargo = module.params, module.params["step"], Cargo.from_dict(module.params["cargo"])
    if module.check_mode:
        return {"changed": True}
    if step == "conduct":
        plan = (given["places"], given["holders"], given["token"])
        return background.attend(f"{cargo.folder}/.tree", lambda: tree.conduct(*plan), given["first"])
    if step == "empty_inbox":
        cargo.empty_inbox()
    lacking = cargo.lacking()
    if step == "listen":
        port = agent.start(cargo, options.address(given["address"]), given["token"], given["lifetime"])
        return {"lacking": lacking, "port": port}
    return {"lacking": lacking, "inbox": cargo.open_inbox(given["login_user"]) if lacking else ""}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["lacking", "empty_inbox", "listen", "conduct"], "required": True},
            "cargo": {"type": "dict", "required": True},
            "login_user": {"type": "str"},
            "address": {"type": "str"},
            "token": {"type": "str", "no_log": True},
            "lifetime": {"type": "int", "default": 120},
            "places": {"type": "dict", "default": {}},
            "holders": {"type": "list", "elements": "str", "default": []},
            "first": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
