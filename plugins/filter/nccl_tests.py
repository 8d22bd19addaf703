"""The output of all_reduce_perf, as data."""

from __future__ import annotations

DOCUMENTATION = r"""
name: nccl_tests
short_description: Read the output of all_reduce_perf
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Turns the output of nccl-tests' C(all_reduce_perf) into the C(allreduce) entries of C(report.json).
  - The text may be tagged by C(mpirun) or C(srun), mixed with NCCL's log, cut off, or without its header.
    Tables of other collectives are left out.
  - Runs that were printed at once stay separate entries. Without tags, nothing says which of them a row belongs to,
    so launch with C(--tag-output) to compare hosts.
options:
  _input:
    description: The output, as a string or a list of lines.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Require one whole run across 16 GPUs
  ansible.builtin.assert:
    that:
      - runs | length == 1
      - runs[0].complete
      - runs[0].ranks == 16
  vars:
    runs: "{{ lookup('ansible.builtin.file', 'all_reduce.log') | ringup.cluster.nccl_tests }}"
"""

RETURN = r"""
_value:
  description: One entry for each run. Empty if the text holds none.
  type: list
  elements: dict
  contains:
    backend:
      description: Always V(nccl-tests).
      type: str
    ranks:
      description: From the header, else from the ratio of the two bandwidths. V(0) if neither tells.
      type: int
    hosts:
      description: The hosts that the header names, in the order of their ranks.
      type: list
      elements: str
    complete:
      description: False if the run was cut off, was aborted, or failed, as it does on wrong values.
      type: bool
    avg_busbw:
      description: The footer's average bus bandwidth in GB/s, else the mean of the rows.
      type: float
    rows:
      description:
        - For each size, C(bytes) and the out-of-place C(time_us), C(algbw) and C(busbw).
        - C(wrong) is the number of wrong values in both halves, or null if they were not checked.
          Old versions print the largest error instead; there, each half that is out of bounds counts as 1.
      type: list
      elements: dict
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._launch.parsers.nccl_tests import parse


def nccl_tests(output: Any) -> list[dict[str, Any]]:
    if not isinstance(output, str):
        if not isinstance(output, Sequence) or not all(isinstance(line, str) for line in output):
            raise AnsibleFilterError(
                f"nccl_tests takes a string or a list of lines, and was given {output!r:.60}."
                " For a registered command, pass its stdout."
            )
        output = "\n".join(output)
    # The file lookup keeps a byte-order mark.
    text = output.encode(errors="replace").decode("utf-8-sig")
    return [asdict(run) for run in parse(text)]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"nccl_tests": nccl_tests}
