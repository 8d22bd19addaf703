#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keep the members' keys in the job users' own authorized_keys."""

from __future__ import annotations

DOCUMENTATION = r"""
module: home_keys
short_description: Keep the members' keys in the job users' own authorized_keys
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - For clusters whose jobs log in through the site's sshd. It writes one marked block, as the user.
options:
  key_files:
    description: Each job user's file. The block is withdrawn from a file that an earlier run listed and this does not.
    type: dict
    required: true
  blocks:
    description: Each job user's lines. By default, from the node's roster.
    type: dict
  members:
    description:
      - The cluster addresses of all members. By default, from the node's roster.
      - Lines for addresses that were never members stay.
    type: list
    elements: str
  writes_for:
    description: The users whose file this node writes. Another node writes the others, in a shared home.
    type: list
    elements: str
    required: true
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Shows each change.
    support: full
"""

EXAMPLES = r"""
- name: Withdraw all blocks
  ringup.cluster.home_keys:
    key_files: {}
    blocks: {}
    members: []
    writes_for: []
"""

RETURN = r"""

"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._components import config_files, member_lists
from ..module_utils._components.ssh import homes


def work(module: AnsibleModule) -> dict[str, Any]:
    given = module.params
    lines = given["blocks"]
    if lines is None:
        lines = member_lists.authorized_keys(member_lists.stored_roster())
    members = given["members"]
    if members is None:
        members = member_lists.addresses(member_lists.stored_roster())
    blocks = {user: lines[user] for user in given["writes_for"]}
    changes = homes.apply(given["key_files"], blocks, members, module.check_mode)
    return config_files.result(changes, module._diff)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "key_files": {"type": "dict", "required": True, "no_log": False},
            "blocks": {"type": "dict"},
            "members": {"type": "list", "elements": "str"},
            "writes_for": {"type": "list", "elements": "str", "required": True},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
