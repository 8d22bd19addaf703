#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Time training steps on each rank."""

from __future__ import annotations

DOCUMENTATION = r"""
module: training_benchmark
short_description: Time training steps on each rank
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  launch:
    description: The options of M(ringup.cluster.smoke_allreduce) that say where and as whom.
    type: dict
    required: true
  horovod:
    description: Whether the ranks train together.
    type: bool
    required: true
attributes:
  check_mode:
    description: Skipped. Nothing is launched.
    support: partial
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Time training steps on each rank
  ringup.cluster.training_benchmark:
    launch: "{{ launch }}"
    horovod: true
"""

RETURN = r"""
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import run_module
from ..module_utils._launch.launch import Launch
from ..module_utils._launch.result import Host
from ..module_utils._launch.training import train


def work(module: AnsibleModule) -> dict[str, Any]:
    if module.check_mode:
        return {"skipped": True, "msg": "Check mode launches nothing."}
    given = module.params["launch"]
    launch = Launch(**{**given, "hosts": [Host(**host) for host in given["hosts"]]})
    return {"training": asdict(train(launch, module.params["horovod"]))}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "launch": {"type": "dict", "required": True},
            "horovod": {"type": "bool", "required": True},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
