#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Install the packages that the survey did not see."""

from __future__ import annotations

DOCUMENTATION = r"""
module: packages
short_description: Install the packages that the survey did not see
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  names:
    description: The packages.
    type: list
    elements: str
  component:
    description: For the action, in place of O(names). The packages that this component plans.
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
- name: Install the packages that the survey did not see
  ringup.cluster.packages:
    names: [openmpi-bin]
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import done, run_module
from ..module_utils._platform.debian import apt


def work(module: AnsibleModule) -> dict[str, Any]:
    wanted = module.params["names"]
    names = apt.lacking(wanted) if module.check_mode else apt.ensure(wanted)
    return done([f"install {', '.join(names)}"] if names else [])


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "names": {"type": "list", "elements": "str", "required": True},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
