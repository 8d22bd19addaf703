#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Test that every node can reach every other on the ports that jobs use."""

from __future__ import annotations

DOCUMENTATION = r"""
module: mesh_probe
short_description: Test that every node can reach every other on the ports that jobs use
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Open MPI and NCCL pick their ports at run time, so an open SSH port proves little.
  - Use it in two tasks. The first leaves a listener on each node and returns, so the number of forks does not matter.
    The second connects to the listeners of the others.
  - Each connection carries one packet of full size, which shows a path whose MTU is too small.
  - A listener ends by itself, when all its peers have called or at the end of O(lifetime).
options:
  state:
    description: V(listening) starts the listener, V(probed) connects to the peers, V(absent) ends the listener early.
    type: str
    choices: [listening, probed, absent]
    required: true
  run_id:
    description: From 8 to 64 letters and digits, the same on all nodes. A listener answers with it.
    type: str
    required: true
  address:
    description: This node's address on the cluster network. Required with V(listening).
    type: str
  mpi_port:
    description: Where Open MPI starts to look for a free port, its C(btl_tcp_port_min_v4).
    type: int
    default: 1024
  expected_peers:
    description: How many nodes will probe this one.
    type: int
  lifetime:
    description: Seconds after which the kernel ends the listener.
    type: int
    default: 120
  peers:
    description: The nodes to connect to. Required with V(probed).
    type: list
    elements: dict
    suboptions:
      name:
        description: The name to report it by.
        type: str
        required: true
      address:
        description: Its address on the cluster network.
        type: str
        required: true
      ports:
        description: What V(listening) returned there as RV(ports).
        type: dict
        default: {}
  ssh_port:
    description: Also connect to this port of each peer.
    type: int
  logins:
    description: Peers to log in to, each with the list of names to try. No shared connection is used or left behind.
    type: dict
    default: {}
  user:
    description: Who logs in. By default, the user that runs the module.
    type: str
  login_port:
    description: The port for logins. By default, the user's own SSH settings decide.
    type: int
  timeout:
    description: Seconds to wait for each connection.
    type: int
    default: 5
attributes:
  check_mode:
    description: Skipped. No port is opened.
    support: partial
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Listen on every node
  ringup.cluster.mesh_probe:
    state: listening
    run_id: example0001
    address: "{{ cluster_address }}"
  register: listener

- name: Connect to the first node
  ringup.cluster.mesh_probe:
    state: probed
    run_id: example0001
    ssh_port: 22
    peers:
      - name: node1
        address: "{{ hostvars.node1.cluster_address }}"
        ports: "{{ hostvars.node1.listener.ports }}"
"""

RETURN = r"""
ports:
  description: The listener's ports.
  type: dict
  returned: with O(state=listening)
  sample: {mpi: 1024, nccl: 41733}
blocked:
  description: Each port that could not be reached. The task fails if there is one.
  type: list
  elements: dict
  returned: with O(state=probed)
  sample: [{peer: node2, kind: nccl, port: 41733, reason: no answer}]
logins:
  description: For each peer in O(logins), the name that worked, or ssh's error. The task fails on an error.
  type: list
  elements: dict
  returned: with O(state=probed)
  sample: [{peer: node2, name: node2, error: "", refused: false, slow_here: false, settings: ""}]
load:
  description: This node's load over the last minute.
  type: str
  returned: with O(state=probed)
  sample: 0.4 on 64 cores
ended:
  description: The ids of the processes that were ended.
  type: list
  elements: int
  returned: with O(state=absent)
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import options, run_processes
from ..module_utils._base.codec import decode
from ..module_utils._base.errors import NodeError, run_module
from ..module_utils._checks.mesh.steps import LISTEN, PROBE, ListenRequest, ProbeRequest


def work(module: AnsibleModule) -> dict[str, Any]:
    given, run_id = module.params, options.run_id(module.params["run_id"])
    if module.check_mode:
        return {"skipped": True, "msg": "Check mode opens no port."}
    if given["state"] == "absent":
        return {"ended": run_processes.end(run_id)}
    if given["state"] == "probed":
        found = PROBE.run(decode(ProbeRequest, given))
        if found.faults:
            raise NodeError("; ".join(found.faults[:10]), **asdict(found))
        return asdict(found)
    address, lifetime = options.address(given["address"]), options.positive("lifetime", given["lifetime"])
    request = ListenRequest(address, run_id, given["expected_peers"], lifetime, options.port(given["mpi_port"]))
    return asdict(LISTEN.run(request))


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["listening", "probed", "absent"], "required": True},
            "run_id": {"type": "str", "required": True},
            "address": {"type": "str"},
            "mpi_port": {"type": "int", "default": 1024},
            "expected_peers": {"type": "int"},
            "lifetime": {"type": "int", "default": 120},
            "peers": {
                "type": "list",
                "elements": "dict",
                "options": {
                    "name": {"type": "str", "required": True},
                    "address": {"type": "str", "required": True},
                    "ports": {"type": "dict", "default": {}},
                },
            },
            "ssh_port": {"type": "int"},
            "logins": {"type": "dict", "default": {}},
            "user": {"type": "str"},
            "login_port": {"type": "int"},
            "timeout": {"type": "int", "default": 5},
        },
        required_if=[("state", "listening", ["address"]), ("state", "probed", ["peers"])],
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
