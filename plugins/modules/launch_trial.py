#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Try a small launch from this node as each job user."""

from __future__ import annotations

DOCUMENTATION = r"""
module: launch_trial
short_description: Try a small launch from this node as each job user
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  users:
    description: The job users. Without root, only the one that runs the module is tried.
    type: list
    elements: str
    required: true
  targets:
    description:
      - The host names to launch on, as C(me), C(neighbours) and C(everyone).
      - Also the C(python) and the C(library_folders) for a rank that loads Open MPI.
      - Without them nothing is launched, and the first user's interactive shell is compared with a script's.
    type: dict
  timeout:
    description: Seconds for each launch.
    type: int
    default: 20
attributes:
  check_mode:
    description: Skipped. Nothing is launched.
    support: partial
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Launch on this node and a neighbour
  ringup.cluster.launch_trial:
    users: [alice]
    targets: {me: node1, neighbours: {node2: node2}, everyone: null}
"""

RETURN = r"""
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._checks.launch_trial.trial import Targets, compare_shells, trials


def work(module: AnsibleModule) -> dict[str, Any]:
    users, targets = module.params["users"], module.params["targets"]
    if targets:
        found = trials(users, Targets(**targets), module.params["timeout"])
    else:
        found = {users[0]: compare_shells(users[0])}
    return {"trials": {user: asdict(trial) for user, trial in found.items()}}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "users": {"type": "list", "elements": "str", "required": True},
            "targets": {"type": "dict"},
            "timeout": {"type": "int", "default": 20},
        },
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
