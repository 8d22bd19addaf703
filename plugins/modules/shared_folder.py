#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Export or mount the shared folder."""

from __future__ import annotations

DOCUMENTATION = r"""
module: shared_folder
short_description: Export or mount the shared folder
version_added: 0.2.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - Any other folder that it has exported or mounted on the node is given up. Its data stays.
options:
  step:
    description: V(unmount) only gives up the other folder.
    type: str
    choices: [unmount, export, mount]
    required: true
  share:
    description: The folder and its head. Without it, the node is to have none.
    type: dict
  files:
    description: The export's or the mount's files, as for M(ringup.cluster.config_files).
    type: list
    elements: dict
    default: []
  under_users:
    description: Unmount a folder even if processes use it.
    type: bool
    default: false
  wait:
    description: The seconds to wait for the mount.
    type: int
    default: 0
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Names what is done.
    support: full
"""

EXAMPLES = r"""
- name: Export the folder from the head
  ringup.cluster.shared_folder:
    step: export
"""

RETURN = r"""
waiting:
  description: Why the folder is not mounted yet. The node goes on trying.
  type: str
  returned: for V(mount), if it is not mounted
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import done, run_module
from ..module_utils._components.config_files import Entry
from ..module_utils._components.shared_folder import mounted, node, worker
from ..module_utils._components.shared_folder.record import Share
from ..module_utils._components.shared_folder.work import Work


def work(module: AnsibleModule) -> dict[str, Any]:
    given, changes = module.params, Work(module.check_mode)
    share = Share(**given["share"]) if given["share"] else None
    node.leave_unless(changes, share, given["under_users"])
    if share is None or given["step"] != ("export" if share.serves else "mount"):
        return done(changes.done)
    node.take_up(changes, share, [Entry(**one) for one in given["files"]], given["wait"])
    if share.serves or module.check_mode or mounted.is_mounted(share.path):
        return done(changes.done)
    return {**done(changes.done), "waiting": worker.last_message() or "The head has not answered yet."}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["unmount", "export", "mount"], "required": True},
            "share": {"type": "dict"},
            "files": {"type": "list", "elements": "dict", "default": []},
            "under_users": {"type": "bool", "default": False},
            "wait": {"type": "int", "default": 0},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
