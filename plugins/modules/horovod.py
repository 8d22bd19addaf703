#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Download, compile, install and activate a framework with Horovod."""

from __future__ import annotations

DOCUMENTATION = r"""
module: horovod
short_description: Download, compile, install and activate a framework with Horovod
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  step:
    description: What to do. The action of this name takes V(build), V(order), V(stage) and V(activate).
    type: str
    choices: [download, compile, bytecode, stage, activate]
    required: true
  recipe:
    description: What the environment is made from.
    type: dict
  first:
    description: Start the work, unless it runs already. Otherwise only wait for it.
    type: bool
    default: false
  pins:
    description: The versions to download.
    type: list
    elements: str
    default: []
  wheels:
    description: The wheels' names and checksums.
    type: dict
    default: {}
  patches:
    description: The patches' names and texts.
    type: dict
    default: {}
  staged:
    description: The environments to put in use, by framework.
    type: dict
    default: {}
  order:
    description: The frameworks, the default one first.
    type: list
    elements: str
    default: []
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Names what is done.
    support: full
"""

EXAMPLES = r"""
- name: Download, compile, install and activate a framework with Horovod
  ringup.cluster.horovod:
    step: build
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import background
from ..module_utils._base.errors import run_module
from ..module_utils._components import config_files
from ..module_utils._components.frameworks import activation, build, environment
from ..module_utils._components.frameworks.recipe import Recipe


def work(module: AnsibleModule) -> dict[str, Any]:
    given, step = module.params, module.params["step"]
    if step == "activate":
        return config_files.result(
            activation.activate(given["staged"], given["order"], module.check_mode), module._diff
        )
    if module.check_mode:
        return {"changed": True}
    recipe = Recipe.from_dict(given["recipe"])
    long_steps: dict[str, background.Work] = {
        "download": lambda: build.download(recipe, given["pins"]),
        "compile": lambda: build.compile_horovod(recipe, given["wheels"], given["patches"]),
        "bytecode": lambda: environment.pack_bytecode(recipe, given["wheels"]),
        "stage": lambda: environment.stage(recipe, given["wheels"]),
    }
    return background.attend(f"{recipe.work}/{step}", long_steps[step], given["first"])


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {
                "type": "str",
                "choices": ["download", "compile", "bytecode", "stage", "activate"],
                "required": True,
            },
            "recipe": {"type": "dict"},
            "first": {"type": "bool", "default": False},
            "pins": {"type": "list", "elements": "str", "default": []},
            "wheels": {"type": "dict", "default": {}},
            "patches": {"type": "dict", "default": {}},
            "staged": {"type": "dict", "default": {}},
            "order": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
