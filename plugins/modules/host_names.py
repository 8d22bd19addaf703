#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Make the members' names resolve."""

from __future__ import annotations

DOCUMENTATION = r"""
module: host_names
short_description: Make the members' names resolve
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - Writes a marked block at the top of /etc/hosts. A name that has another real address keeps it.
options:
  members:
    description: Each member's cluster address, with its names, the canonical one first. By default, the node's roster.
    type: dict
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Shows each change.
    support: full
"""

EXAMPLES = r"""
- name: Make the members' names resolve
  ringup.cluster.host_names:
"""

RETURN = r"""

"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._components import config_files, member_lists
from ..module_utils._components.ssh import names


def work(module: AnsibleModule) -> dict[str, Any]:
    members = module.params["members"]
    if members is None:
        members = member_lists.names(member_lists.stored_roster())
    return config_files.result(names.apply(members, module.check_mode), module._diff)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "members": {"type": "dict"},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
