#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Start the job sshd with its present settings."""

from __future__ import annotations

DOCUMENTATION = r"""
module: job_sshd
short_description: Start the job sshd with its present settings
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  state:
    description: V(stopped) also keeps it from starting at boot.
    type: str
    choices: [restarted, stopped]
    default: restarted
  written:
    description: For the action. The paths that this run has changed.
    type: list
    elements: str
attributes:
  check_mode:
    description: Starts nothing.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Start the job sshd with its present settings
  ringup.cluster.job_sshd:
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._components.ssh import job_sshd


def work(module: AnsibleModule) -> dict[str, Any]:
    if module.check_mode:
        return {"changed": True}
    if module.params["state"] == "stopped":
        job_sshd.stop()
    else:
        job_sshd.restart()
    return {"changed": True}


def main() -> None:
    module = AnsibleModule(
        argument_spec={"state": {"type": "str", "choices": ["restarted", "stopped"], "default": "restarted"}},
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
