#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Look at this machine, and at nodes as a job finds them."""

from __future__ import annotations

DOCUMENTATION = r"""
module: examine
short_description: Look at this machine, and at nodes as a job finds them
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  gpu_slots:
    description: The PCI addresses of this node's GPUs.
    type: list
    elements: str
    default: []
  visits:
    description: The nodes to look at, each with its C(host), C(login), C(python) and C(libraries).
    type: list
    elements: dict
    default: []
  questions:
    description: What to look for on each.
    type: dict
    default: {}
  user:
    description: The job user. By default, the user that runs the module.
    type: str
  login_port:
    description: The port for logins. By default, the user's own SSH settings decide.
    type: int
attributes:
  check_mode:
    description: It changes nothing in any mode.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Look at this machine, and at nodes as a job finds them
  ringup.cluster.examine:
    gpu_slots: []
"""

RETURN = r"""
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._checks.job_view.machine import machine
from ..module_utils._checks.job_view.visit import views


def work(module: AnsibleModule) -> dict[str, Any]:
    given = module.params
    seen = views(given["visits"], given["questions"], given["user"], given["login_port"])
    return {"views": seen, "machine": asdict(machine(given["gpu_slots"]))}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "gpu_slots": {"type": "list", "elements": "str", "default": []},
            "visits": {"type": "list", "elements": "dict", "default": []},
            "questions": {"type": "dict", "default": {}},
            "user": {"type": "str"},
            "login_port": {"type": "int"},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
