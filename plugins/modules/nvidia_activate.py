#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Load the NVIDIA driver and start its services, or ask for a reboot."""

from __future__ import annotations

DOCUMENTATION = r"""
module: nvidia_activate
short_description: Load the NVIDIA driver and start its services, or ask for a reboot
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  kept:
    description: The driver is the site's, so only the services are seen to.
    type: bool
    required: true
  services:
    description: The services to enable and start. None is ever restarted.
    type: list
    elements: str
    required: true
  nvlink5:
    description: Also load the modules that NVLink 5 is managed through.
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
- name: Load the NVIDIA driver and start its services, or ask for a reboot
  ringup.cluster.nvidia_activate:
    kept: false
    services: [nvidia-persistenced]
"""

RETURN = r"""
reboot_for:
  description: Why a reboot is needed, or nothing.
  type: str
  returned: success
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import done, run_module
from ..module_utils._components.gpu.activate import activate


def work(module: AnsibleModule) -> dict[str, Any]:
    steps, reason = activate(**module.params, check_mode=module.check_mode)
    return {**done(steps), "reboot_for": reason}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "kept": {"type": "bool", "required": True},
            "services": {"type": "list", "elements": "str", "required": True},
            "nvlink5": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
