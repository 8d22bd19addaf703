#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Start Slurm's daemons with the files that are on the node."""

from __future__ import annotations

DOCUMENTATION = r"""
module: slurm
short_description: Start Slurm's daemons with the files that are on the node
version_added: 0.2.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  step:
    description:
      - V(release) drains the nodes that leave, and V(grow) restarts a slurmd ahead of the controller.
      - V(controller) starts slurmctld, and V(node) starts slurmd.
    type: str
    choices: [release, grow, controller, node]
    required: true
  staying:
    description: The nodes that Slurm is to have.
    type: list
    elements: str
    default: []
  partitions:
    description: The partitions that Slurm is to have.
    type: list
    elements: str
    default: []
  may_end_jobs:
    description: Whether a node or a partition may go although jobs need it.
    type: bool
    default: false
  head:
    description: For a worker, the node that has the munge key.
    type: str
  mpi_prefix:
    description: Where an existing Open MPI lies.
    type: str
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Names what is done.
    support: full
"""

EXAMPLES = r"""
- name: Start the controller
  ringup.cluster.slurm:
    step: controller
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import done, run_module
from ..module_utils._components import module_files
from ..module_utils._components.slurm import node


def work(module: AnsibleModule) -> dict[str, Any]:
    given, dry = module.params, module.check_mode
    if given["step"] == "release":
        return done([] if dry else node.release(given["staying"], given["partitions"], given["may_end_jobs"]))
    if given["step"] == "grow":
        return done([] if dry else node.grow())
    if given["step"] == "controller":
        return done(node.start_controller(dry))
    return done(module_files.write(given["mpi_prefix"], dry) + node.start_node(given["head"], dry))


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["release", "grow", "controller", "node"], "required": True},
            "staying": {"type": "list", "elements": "str", "default": []},
            "partitions": {"type": "list", "elements": "str", "default": []},
            "may_end_jobs": {"type": "bool", "default": False},
            "head": {"type": "str"},
            "mpi_prefix": {"type": "str"},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
