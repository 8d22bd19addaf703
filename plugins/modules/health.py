#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Set up a node's own checks, or end them."""

from __future__ import annotations

DOCUMENTATION = r"""
module: health
short_description: Set up a node's own checks, or end them
version_added: 0.2.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  files:
    description: The settings, hooks and units, as for M(ringup.cluster.config_files).
    type: list
    elements: dict
    default: []
  settings:
    description: The checks' settings. Without them, the checks' state and metrics are deleted.
    type: dict
  timer:
    description: Whether a systemd timer runs the checks.
    type: bool
    default: false
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Names what is done.
    support: full
"""

EXAMPLES = r"""
- name: Set up the checks as they are planned
  ringup.cluster.health:
"""

RETURN = r"""
notes:
  description: That the node stays drained, if the checks end while it is.
  type: list
  elements: str
  returned: always
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.codec import decode
from ..module_utils._base.errors import run_module
from ..module_utils._components.config_files import Entry
from ..module_utils._components.health.apply import apply
from ..module_utils._components.health.stored import Upkeep


def work(module: AnsibleModule) -> dict[str, Any]:
    given = module.params
    entries = [Entry(**one) for one in given["files"]]
    return apply(entries, decode(Upkeep, given["settings"]), given["timer"], module.check_mode)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "files": {"type": "list", "elements": "dict", "default": []},
            "settings": {"type": "dict"},
            "timer": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
