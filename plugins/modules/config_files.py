#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keep several files, blocks and links as given, in one visit."""

from __future__ import annotations

DOCUMENTATION = r"""
module: config_files
short_description: Keep several files, blocks and links as given, in one visit
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - One task for each file would cost two or three visits to the node, and visits set the time of a run.
  - Each file is replaced in one step, in the order given.
options:
  component:
    description: For the action, in place of O(files). The files that this component plans.
    type: str
  files:
    description: The entries. Each has one of C(content), C(block), C(link), C(only) and C(absent).
    type: list
    elements: dict
    suboptions:
      path:
        description: The file or folder. Missing parent folders are made.
        type: path
        required: true
      content:
        description: The whole text of a file that is ours.
        type: str
      shared:
        description: For the action. Take the content that the plan holds for this path.
        type: bool
      block:
        description: The text of our marked block in a file that others own. An empty block is removed.
        type: str
      first:
        description: Keep the block at the top of the file.
        type: bool
        default: false
      keep_copy:
        description: Also store the block in C(/etc/ringup/blocks), from where a service restores it after a boot.
        type: bool
        default: false
      link:
        description: The target of a symbolic link. Nothing else is ever replaced by it.
        type: str
      only:
        description: The names that may stay in this folder.
        type: list
        elements: str
      absent:
        description: Remove the file.
        type: bool
        default: false
      mode:
        description: The octal mode, by default V(0644). A file that others own keeps its own.
        type: str
      validate:
        description: A command that must accept the new file, C(%s), before it replaces the old.
        type: str
      program:
        description: The file is a program, a unit or machine-written state. A diff names it and does not show its text.
        type: bool
        default: false
      binary:
        description: C(content) is in Base64.
        type: bool
        default: false
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Shows each change.
    support: full
"""

EXAMPLES = r"""
- name: Write the NCCL settings
  ringup.cluster.config_files:
    files:
      - path: /etc/nccl.conf
        block: NCCL_DEBUG=WARN
        first: true
"""

RETURN = r"""
changed_paths:
  description: The paths that changed.
  type: list
  elements: str
  returned: success
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._components import config_files


def work(module: AnsibleModule) -> dict[str, Any]:
    entries = [config_files.Entry(**entry) for entry in module.params["files"]]
    return config_files.result(config_files.apply(entries, module.check_mode), module._diff)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "files": {
                "type": "list",
                "elements": "dict",
                "required": True,
                "options": {
                    "path": {"type": "path", "required": True},
                    "content": {"type": "str"},
                    "block": {"type": "str"},
                    "first": {"type": "bool", "default": False},
                    "keep_copy": {"type": "bool", "default": False},
                    "link": {"type": "str"},
                    "only": {"type": "list", "elements": "str"},
                    "absent": {"type": "bool", "default": False},
                    "mode": {"type": "str"},
                    "validate": {"type": "str"},
                    "program": {"type": "bool", "default": False},
                    "binary": {"type": "bool", "default": False},
                },
            },
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
