#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Install the NVIDIA driver's packages at one version, and hold them."""

from __future__ import annotations

DOCUMENTATION = r"""
module: nvidia_driver
short_description: Install the NVIDIA driver's packages at one version, and hold them
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
  - The driver comes whole from one origin, and apt simulates the transaction before any package changes.
  - After a failed build it takes its packages out again, so that apt stays usable.
options:
  driver:
    description: The driver's part of this host's plan.
    type: dict
    required: true
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Names what is done.
    support: full
"""

EXAMPLES = r"""
- name: Install the NVIDIA driver's packages at one version, and hold them
  ringup.cluster.nvidia_driver:
    driver: "{{ _ringup.changes.gpu.driver }}"
"""

RETURN = r"""
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.codec import decode
from ..module_utils._base.errors import done, run_module
from ..module_utils._components.gpu import driver
from ..module_utils._components.gpu.driver_plan import Driver


def work(module: AnsibleModule) -> dict[str, Any]:
    return done(driver.ensure(decode(Driver, module.params["driver"]), module.check_mode))


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "driver": {"type": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
