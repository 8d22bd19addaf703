#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take away what the collection put on a node."""

from __future__ import annotations

DOCUMENTATION = r"""
module: remove
short_description: Take away what the collection put on a node
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  step:
    description: V(look) changes nothing, V(drain) takes the node out of our Slurm's service, V(queue) changes the Grid
      Engine cell, and V(node) does the rest.
    type: str
    choices: [look, drain, queue, node, summary]
    required: true
  leaving:
    description: The members that are removed in this run.
    type: list
    elements: str
    default: []
  examples:
    description: The examples' paths.
    type: list
    elements: str
    default: []
  packages:
    description: Whether the packages go too.
    type: bool
    default: false
  may_end_jobs:
    description: Whether V(drain) may cancel Slurm's jobs.
    type: bool
    default: false
  cell:
    description: What V(look) has found out about the Grid Engine cell, on any node.
    type: dict
    default: {}
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Names what is done.
    support: full
"""

EXAMPLES = r"""
- name: See whether jobs run
  ringup.cluster.remove:
    step: look
"""

RETURN = r"""
jobs:
  description: The processes of running jobs.
  type: list
  elements: str
  returned: for V(look)
cell:
  description: Whether we made the Grid Engine cell, and whether it has other queues.
  type: dict
  returned: for V(look)
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import files, paths
from ..module_utils._base.errors import done, run_module
from ..module_utils._components.gridengine import remove as gridengine
from ..module_utils._components.shared_folder import remove as shared_folder
from ..module_utils._components.slurm import remove as slurm
from ..module_utils._removal import jobs, node
from ..module_utils._removal.context import CellUse, Removal


def work(module: AnsibleModule) -> dict[str, Any]:
    given = module.params
    removal = Removal(
        roster=files.read_state(paths.ROSTER, paths.ROSTER_FORMAT),
        leaving=given["leaving"],
        check_mode=module.check_mode,
        with_packages=given["packages"],
        examples=given["examples"],
        cell_use=CellUse(**given["cell"]),
    )
    if given["step"] == "look":
        return {
            "jobs": [*slurm.jobs(), *jobs.running(), *shared_folder.in_use(removal)],
            "cell": asdict(gridengine.cell_use(removal)),
        }
    if given["step"] == "queue":
        gridengine.delete_queue(removal)
    elif given["step"] == "drain":
        slurm.empty(removal, given["may_end_jobs"])
    else:
        node.remove_everything(removal)
    return {**done(removal.done), "notes": removal.notes}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["look", "drain", "queue", "node"], "required": True},
            "leaving": {"type": "list", "elements": "str", "default": []},
            "examples": {"type": "list", "elements": "str", "default": []},
            "packages": {"type": "bool", "default": False},
            "may_end_jobs": {"type": "bool", "default": False},
            "cell": {"type": "dict", "default": {}},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
