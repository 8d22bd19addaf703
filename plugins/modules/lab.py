#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring a lab of containers up or down."""

from __future__ import annotations

DOCUMENTATION = r"""
module: lab
short_description: Bring a lab of containers up or down
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - Its action fills in all options but O(state) from the inventory.
options:
  state:
    description: Whether the lab runs.
    type: str
    choices: [present, absent]
    required: true
  lab:
    description: The lab's nodes, and the host's package settings.
    type: dict
    required: true
  refurnish:
    description: Hand the key and the settings to the nodes again, and return their host keys.
    type: bool
    default: false
  only_look:
    description: Behave as in check mode.
    type: bool
    default: false
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Bring the lab up
  ringup.cluster.lab:
    state: present
  delegate_to: localhost
"""

RETURN = r"""

"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._lab import lifecycle
from ..module_utils._lab.spec import Lab


def work(module: AnsibleModule) -> dict[str, Any]:
    lab, dry = Lab.from_dict(module.params["lab"]), module.check_mode or module.params["only_look"]
    if module.params["state"] == "absent":
        return lifecycle.down(lab, dry)
    return lifecycle.up(lab, module.params["refurnish"], dry)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["present", "absent"], "required": True},
            "lab": {"type": "dict", "required": True},
            "refurnish": {"type": "bool", "default": False},
            "only_look": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
