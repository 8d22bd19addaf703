#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Collect a bundle's packages, or install from them."""

from __future__ import annotations

DOCUMENTATION = r"""
module: bundle
short_description: Collect a bundle's packages, or install from them
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  step:
    description: What to do. The action of this name also takes V(order) and V(write).
    type: str
    choices: [collect, use]
    required: true
  names:
    description: The packages to collect, or the files to use.
    type: list
    elements: str
    default: []
  with_gpus:
    description: Collect the installed GPU stack too.
    type: bool
    default: false
  index_url:
    description: The index for NCCL's wheel.
    type: str
  digest:
    description: The bundle to use. Without it, the node goes back to its own sources.
    type: str
  first:
    description: Start the work, unless it runs already. Otherwise only wait for it.
    type: bool
    default: false
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Collect a bundle's packages, or install from them
  ringup.cluster.bundle:
    step: use
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import background
from ..module_utils._base.errors import run_module
from ..module_utils._components.bundle import repository


def work(module: AnsibleModule) -> dict[str, Any]:
    given = module.params
    if module.check_mode:
        return {"changed": True}
    if given["step"] == "collect":
        wanted = (given["names"], given["with_gpus"], given["index_url"])
        return background.attend(f"{repository.COLLECTED}.work", lambda: repository.collect(*wanted), given["first"])
    if given["digest"]:
        repository.use(given["digest"], given["names"])
    else:
        repository.drop()
    return {"changed": True}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["collect", "use"], "required": True},
            "names": {"type": "list", "elements": "str", "default": []},
            "with_gpus": {"type": "bool", "default": False},
            "index_url": {"type": "str", "no_log": True},
            "digest": {"type": "str"},
            "first": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
