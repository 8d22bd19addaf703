#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""List or install NCCL."""

from __future__ import annotations

DOCUMENTATION = r"""
module: nccl
short_description: List or install NCCL
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - Its action chooses one version for the cluster, and fills in all options but O(step).
options:
  step:
    description: What to do.
    type: str
    choices: [list_packages, list_wheels, install]
    required: true
  wheel:
    description: The name of NVIDIA's wheel for this CUDA.
    type: str
    required: true
  index_url:
    description: The index for pip. By default the node's own settings decide.
    type: str
  kind:
    description: What to install.
    type: str
    choices: [apt, wheel]
  version:
    description: Its version, as the index gives it.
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
- name: List or install NCCL
  ringup.cluster.nccl:
    step: list_packages
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import done, run_module
from ..module_utils._components.gpu import nccl


def work(module: AnsibleModule) -> dict[str, Any]:
    step, wheel, index_url, version = (module.params[name] for name in ("step", "wheel", "index_url", "version"))
    if step == "list_packages":
        return {"versions": nccl.package_offers()}
    if step == "list_wheels":
        return {"versions": nccl.wheel_offers(wheel, index_url)}
    if module.params["kind"] == "wheel":
        return done(nccl.install_wheel(wheel, version, index_url, module.check_mode))
    return done(nccl.install_packages(version, module.check_mode))


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["list_packages", "list_wheels", "install"], "required": True},
            "wheel": {"type": "str", "required": True},
            "index_url": {"type": "str"},
            "kind": {"type": "str", "choices": ["apt", "wheel"]},
            "version": {"type": "str"},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
