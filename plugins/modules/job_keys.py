#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Make a node's SSH keys for jobs."""

from __future__ import annotations

DOCUMENTATION = r"""
module: job_keys
short_description: Make a node's SSH keys for jobs
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - Only the public halves are returned.
options:
  users:
    description: The job users.
    type: list
    elements: str
    required: true
  rotate:
    description: Replace the keys that are there.
    type: bool
    default: false
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Names the new keys.
    support: full
"""

EXAMPLES = r"""
- name: Make this node's keys
  ringup.cluster.job_keys:
    users: [root]
"""

RETURN = r"""
host_key:
  description: The job sshd's public host key.
  type: str
  returned: outside check mode
user_keys:
  description: Each user's public key.
  type: dict
  returned: outside check mode
"""

import pwd
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import paths
from ..module_utils._base.errors import run_module
from ..module_utils._components.ssh import keys


def work(module: AnsibleModule) -> dict[str, Any]:
    users, rotate = module.params["users"], module.params["rotate"]
    owners = {paths.HOST_KEY: "root", **{paths.user_key(user): user for user in users}}
    missing = [
        path for path, owner in owners.items() if rotate or not keys.public_half(path, pwd.getpwnam(owner).pw_uid)
    ]
    result = {"changed": bool(missing), "diff": {"prepared": "\n".join(f"New key {path}" for path in missing)}}
    if module.check_mode:
        return result
    public = {path: keys.ensure(path, owner, rotate) for path, owner in owners.items()}
    return {**result, "host_key": public[paths.HOST_KEY], "user_keys": {u: public[paths.user_key(u)] for u in users}}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "users": {"type": "list", "elements": "str", "required": True},
            "rotate": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
