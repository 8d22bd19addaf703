#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gather all that the plan needs to know of a node."""

from __future__ import annotations

DOCUMENTATION = r"""
module: survey
short_description: Gather all that the plan needs to know of a node
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - Its action fills in the options from the host's variables, and keeps the result on the controller.
    With C(inside), the action surveys the job container.
options:
  users:
    description: The job users and C(@groups) to look up.
    type: list
    elements: str
    required: true
  ssh_port:
    description: The port for logins between nodes.
    type: int
    required: true
  mpi_prefix:
    description: Where an existing Open MPI lies.
    type: str
  cell:
    description: The root and the name of the Grid Engine cell.
    type: list
    elements: str
    default: []
  folder:
    description: The shared folder.
    type: str
  packages:
    description: More packages whose versions are to be reported.
    type: list
    elements: str
    default: []
  sshd_options:
    description: Settings that sshd is to judge.
    type: dict
    default: {}
  for_changes:
    description: Also find out which files and steps are right already. It takes root.
    type: bool
    default: false
  known_rosters:
    description: The digests of the rosters that the controller has already.
    type: list
    elements: str
    default: []
attributes:
  check_mode:
    description: It changes nothing in any mode.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Survey the node
  ringup.cluster.survey:
"""

RETURN = r"""

"""

import os
from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._survey.collect import collect, parameter_files
from ..module_utils._survey.fingerprints import fingerprints


def work(module: AnsibleModule) -> dict[str, Any]:
    for_changes = module.params["for_changes"] and os.geteuid() == 0
    survey = collect(**{**module.params, "for_changes": for_changes})
    return {"survey": asdict(survey), "fingerprints": fingerprints(parameter_files(survey)) if for_changes else {}}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "users": {"type": "list", "elements": "str", "required": True},
            "ssh_port": {"type": "int", "required": True},
            "mpi_prefix": {"type": "str"},
            "cell": {"type": "list", "elements": "str", "default": []},
            "folder": {"type": "str"},
            "packages": {"type": "list", "elements": "str", "default": []},
            "sshd_options": {"type": "dict", "default": {}},
            "for_changes": {"type": "bool", "default": False},
            "known_rosters": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
