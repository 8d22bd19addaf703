#!/usr/bin/python
# Copyright: The ringup.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prove a cluster with a checked all-reduce under mpirun."""

from __future__ import annotations

DOCUMENTATION = r"""
module: smoke_allreduce
short_description: Prove a cluster with a checked all-reduce under mpirun
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Run it on the node that launches jobs. It sums buffers of growing size across all ranks, with inputs that differ by
    rank and by position, and checks every element on every rank.
  - The ranks call C(libmpi) through ctypes. The nodes need Open MPI 4 or 5 and Python 3.9, and nothing is installed.
  - It fails on a wrong sum, on a world that has not the expected size and hosts, and at the deadline. After a failure,
    or when the controller has gone, it ends its own processes, here and on each node that it can log in to,
    and no others.
options:
  state:
    description: V(absent) launches nothing, and ends the processes of O(run_id) on this node.
    type: str
    choices: [verified, absent]
    default: verified
  backend:
    description:
      - V(mpi) sums host memory. V(nccl) sums GPU memory through C(libcuda) and C(libnccl), with one GPU for each slot.
      - The two of Horovod sum tensors, and then train for some steps, after which all ranks must hold equal weights.
      - V(torch-gloo) and V(torch-nccl) do the same with plain C(torch.distributed) and DistributedDataParallel. The
        first uses no GPU, and the second one for each slot.
      - V(nccl-tests) runs O(program) instead of our own ranks.
    type: str
    choices: [mpi, nccl, horovod-pytorch, horovod-tensorflow, torch-gloo, torch-nccl, nccl-tests]
    default: mpi
  program:
    description:
      - The same path on all nodes. With V(nccl-tests), that of C(all_reduce_perf), and required.
      - With Horovod or PyTorch, that of the Python which has it, if O(python) has not.
    type: path
  gpus:
    description: With Horovod, give each rank the GPU of its local rank.
    type: bool
    default: false
  repeats:
    description: The least number of timed passes after the checked one. With 0, a long checked pass is the timed one.
    type: int
    default: 0
  hosts:
    description: The nodes that must take part. Required with V(verified).
    type: list
    elements: dict
    suboptions:
      name:
        description: The name to report it by.
        type: str
        required: true
      target:
        description: The name or address that mpirun logs in to. By default, O(hosts[].name).
        type: str
      hostname:
        description: What C(hostname) prints there. By default, O(hosts[].name).
        type: str
      slots:
        description: The number of ranks there.
        type: int
        default: 1
  addresses:
    description:
      - For V(torch-gloo) and V(torch-nccl), the IPv4 addresses of nodes by O(hosts[].name). The ranks meet at that of
        rank 0, and Gloo uses the interface that holds each, unless C(GLOO_SOCKET_IFNAME) is set.
      - By default, the address that mpirun logs in to, or else the one from which the node reaches the others.
    type: dict
    default: {}
  user:
    description: Who launches, through a login shell. By default, the user that runs the module.
    type: str
  timeout:
    description: Seconds for the whole launch. The sweep stops below O(max_bytes) if it would not fit.
    type: int
    default: 60
  max_bytes:
    description: The largest message. A rank needs about twice as much memory.
    type: int
    default: 268435456
  step:
    description: The factor between one size and the next. The first is 16 bytes.
    type: int
    default: 16
  default_hostfile:
    description: Give mpirun no flags, and so test that the job user's own settings lead to O(hosts).
    type: bool
    default: false
  mpirun:
    description: The launcher.
    type: str
    default: mpirun
  python:
    description: The ranks' interpreter, the same on all nodes.
    type: str
    default: python3
  library_folders:
    description: Folders to look in for the libraries, before the loader's own.
    type: list
    elements: str
    default: []
  wheels_nccl:
    description: With V(nccl), also look for NCCL among the wheels of the job user's Pythons and of the frameworks.
    type: bool
    default: false
  rank_environment:
    description:
      - Environment variables for every rank, with text or whole numbers as values. They show in the list of processes.
      - For NCCL they beat the lines of C(/etc/nccl.conf).
    type: dict
    default: {}
  ssh_port:
    description: The port for mpirun's logins. By default, the user's own SSH settings decide.
    type: int
  network:
    description: The subnet for Open MPI, as CIDR, or the name of an interface. By default, its own settings decide.
    type: str
  queue:
    description:
      - Launch as a job in the queue of the role C(gridengine). Give the cell's C(root) and C(cell), and the seconds to
        C(wait) for the slots.
      - Or as a job of Slurm's. Give C(wait), and C(names), which maps each host's own name to Slurm's for it. C(gpus)
        maps them to their number of GPUs in Slurm, and C(options) lists more options for salloc.
    type: dict
  run_id:
    description: From 8 to 64 letters and digits that mark the run's processes. Required with V(absent).
    type: str
attributes:
  check_mode:
    description: Skipped. Nothing is launched.
    support: partial
  diff_mode:
    description: There is nothing to show.
    support: none
"""

EXAMPLES = r"""
- name: Prove two nodes
  ringup.cluster.smoke_allreduce:
    user: alice
    hosts:
      - {name: node1, slots: 2}
      - {name: node2, slots: 2}
  become: true
  run_once: true
"""

RETURN = r"""
allreduce:
  description: The sweep, as an entry of report.json. Bandwidths are in 10^9 bytes per second.
  type: dict
  returned: after a launch
  sample:
    backend: mpi
    ranks: 2
    hosts: [node1, node2]
    complete: true
    avg_busbw: 1.049
    rows: [{bytes: 1048576, time_us: 1000.0, algbw: 1.049, busbw: 1.049, wrong: 0}]
problem:
  description: Why it failed, as C(kind), C(hosts) and C(detail), or null.
  type: dict
  returned: after a launch
limits:
  description: For each host, the lowest C(nofile) and C(memlock) that a rank had there. -1 is unlimited.
  type: dict
  returned: after a launch
libraries:
  description: For each host, NCCL's C(version) and C(transport), or the framework's C(version) and C(weights).
  type: dict
  returned: after a launch
nccl_warnings:
  description: For each host, what NCCL warned of in a run that failed.
  type: dict
  returned: after a launch
nccl_channels:
  description: For each host, the RDMA ports that NCCL C(found) and C(used), whether it went C(direct) to the GPUs, and
    libfabric's C(provider).
  type: dict
  returned: after a launch
mpi_over_tcp:
  description: Whether the ranks' own Open MPI shows that TCP carried the all-reduce.
  type: bool
  returned: after a launch
output:
  description: What mpirun and the libraries printed.
  type: str
  returned: after a launch
ended:
  description: The ids of the processes that were ended.
  type: list
  elements: int
  returned: with O(state=absent)
"""

import re
import secrets
from dataclasses import asdict
from ipaddress import IPv4Address
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import options, run_processes
from ..module_utils._base.errors import NodeError, run_module
from ..module_utils._launch.launch import Launch, smoke
from ..module_utils._launch.result import Host


def _host(given: dict[str, Any]) -> Host:
    name, slots = given["name"], options.positive("slots", given["slots"])
    return Host(name, options.host_name(given["target"] or name), given["hostname"] or name, slots)


def _variable(name: str, value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise NodeError(f"rank_environment has the name {name!r}. Give letters, digits and underscores.")
    if isinstance(value, bool) or not isinstance(value, (str, int)) or "\0" in str(value):
        raise NodeError(f"rank_environment gives {name} the value {value!r}. Give text or a whole number.")
    return str(value)


def _address(name: str, value: object, hosts: list[Host]) -> str:
    if name not in {host.name for host in hosts}:
        raise NodeError(f"addresses has the name {name!r}, which is not in hosts.")
    try:
        return str(IPv4Address(str(value)))
    except ValueError:
        raise NodeError(f"addresses gives {name} the value {value!r}. Give an IPv4 address.") from None


def work(module: AnsibleModule) -> dict[str, Any]:
    given = dict(module.params)
    given["run_id"] = options.run_id(given["run_id"] or secrets.token_hex(8))
    if module.check_mode:
        return {"skipped": True, "msg": "Check mode launches nothing."}
    if given.pop("state") == "absent":
        return {"ended": run_processes.end(given["run_id"])}
    given["hosts"] = [_host(host) for host in given["hosts"]]
    options.positive("the number of hosts", len(given["hosts"]))
    for name, least in (("timeout", 1), ("max_bytes", 16), ("step", 2)):
        options.positive(name, given[name], least)
    given["rank_environment"] = {name: _variable(name, value) for name, value in given["rank_environment"].items()}
    given["addresses"] = {name: _address(name, value, given["hosts"]) for name, value in given["addresses"].items()}
    result = smoke(Launch(**given))
    if result.problem:
        raise NodeError(f"{result.problem.detail}.", **asdict(result))
    return asdict(result)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["verified", "absent"], "default": "verified"},
            "backend": {
                "type": "str",
                "choices": [
                    "mpi",
                    "nccl",
                    "horovod-pytorch",
                    "horovod-tensorflow",
                    "torch-gloo",
                    "torch-nccl",
                    "nccl-tests",
                ],
                "default": "mpi",
            },
            "program": {"type": "path"},
            "gpus": {"type": "bool", "default": False},
            "repeats": {"type": "int", "default": 0},
            "hosts": {
                "type": "list",
                "elements": "dict",
                "options": {
                    "name": {"type": "str", "required": True},
                    "target": {"type": "str"},
                    "hostname": {"type": "str"},
                    "slots": {"type": "int", "default": 1},
                },
            },
            "addresses": {"type": "dict", "default": {}},
            "user": {"type": "str"},
            "timeout": {"type": "int", "default": 60},
            "max_bytes": {"type": "int", "default": 256 * 2**20},
            "step": {"type": "int", "default": 16},
            "default_hostfile": {"type": "bool", "default": False},
            "mpirun": {"type": "str", "default": "mpirun"},
            "python": {"type": "str", "default": "python3"},
            "library_folders": {"type": "list", "elements": "str", "default": []},
            "wheels_nccl": {"type": "bool", "default": False},
            "rank_environment": {"type": "dict", "default": {}},
            "ssh_port": {"type": "int"},
            "network": {"type": "str"},
            "run_id": {"type": "str"},
            "queue": {"type": "dict"},
        },
        required_if=[
            ("state", "verified", ["hosts"]),
            ("state", "absent", ["run_id"]),
            ("backend", "nccl-tests", ["program"]),
        ],
        supports_check_mode=True,
    )
    run_module(module, lambda: work(module))


if __name__ == "__main__":
    main()
