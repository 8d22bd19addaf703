#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Let the members through ufw or firewalld."""

from __future__ import annotations

DOCUMENTATION = r"""
module: firewall_rules
short_description: Let the members through ufw or firewalld
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  kind:
    description: The firewall that is on.
    type: str
    choices: [ufw, firewalld]
    required: true
  zone:
    description: The firewalld zone of the cluster interface.
    type: str
    default: ""
  address:
    description: This node's cluster address.
    type: str
    required: true
  members:
    description: The cluster addresses of all members. By default, from the node's roster.
    type: list
    elements: str
  add:
    description: Add the rules that are missing.
    type: bool
    default: true
  withdraw:
    description: Withdraw our rules for other addresses.
    type: bool
    default: true
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Shows each change.
    support: full
"""

EXAMPLES = r"""
- name: Let the members in
  ringup.cluster.firewall_rules:
    kind: ufw
    address: "{{ lookup('ringup.cluster.planned', 'node').address }}"
"""

RETURN = r"""

"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._components import member_lists
from ..module_utils._components.firewall import rules


def work(module: AnsibleModule) -> dict[str, Any]:
    kind, zone, address = (module.params[name] for name in ("kind", "zone", "address"))
    members = module.params["members"]
    if members is None:
        members = member_lists.addresses(member_lists.stored_roster())
    wanted = [rules.Rule(kind, zone, member, address) for member in members if member != address]
    added, removed = rules.differences(kind, zone, wanted)
    if not module.params["add"]:
        added = []
    if not module.params["withdraw"]:
        removed = []
    if (added or removed) and not module.check_mode:
        rules.apply(added, removed)
    before, after = ("".join(f"{rule.text}\n" for rule in rules) for rules in (removed, added))
    return {"changed": bool(added or removed), "diff": {"before": before, "after": after}}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "kind": {"type": "str", "choices": ["ufw", "firewalld"], "required": True},
            "zone": {"type": "str", "default": ""},
            "address": {"type": "str", "required": True},
            "members": {"type": "list", "elements": "str"},
            "add": {"type": "bool", "default": True},
            "withdraw": {"type": "bool", "default": True},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
