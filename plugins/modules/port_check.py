#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tell whether a TCP port is free, and which process holds it."""

from __future__ import annotations

DOCUMENTATION = r"""
module: port_check
short_description: Tell whether a TCP port is free, and which process holds it
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Reads the kernel's tables of IPv4 and IPv6 sockets, so it needs neither lsof nor ss, and opens no port.
  - Without root, the process is known only if it is the caller's own. Its uid is always known.
options:
  port:
    description: The TCP port.
    type: int
    required: true
  address:
    description: Count only the sockets that are in the way of this local address. By default, all count.
    type: str
  require_free:
    description: Fail if the port is held.
    type: bool
    default: false
attributes:
  check_mode:
    description: It changes nothing in any mode.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Make sure that the rendezvous port is free
  become: true
  ringup.cluster.port_check:
    port: 29500
    require_free: true
"""

RETURN = r"""
free:
  description: Whether nothing listens on the port.
  type: bool
  returned: always
listeners:
  description: The sockets that listen on it.
  type: list
  elements: dict
  returned: always
  sample: [{address: "::", port: 29500, uid: 1000, pid: 812, process: python3, command: null}]
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import options, ports
from ..module_utils._base.errors import NodeError, run_module


def work(module: AnsibleModule) -> dict[str, Any]:
    port, address = options.port(module.params["port"]), module.params["address"]
    found = ports.listeners(port, address and options.address(address))
    message = f"Port {port} is held by {found[0].holder}." if found else f"Port {port} is free."
    result = {"free": not found, "listeners": [asdict(one) for one in found]}
    if found and module.params["require_free"]:
        raise NodeError(f"{message} Stop it, or choose another port.", **result)
    return {**result, "msg": message}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "port": {"type": "int", "required": True},
            "address": {"type": "str"},
            "require_free": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
