"""The log of a job, as findings."""

from __future__ import annotations

DOCUMENTATION = r"""
name: explain
short_description: Find the cause of a failure in a log
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Reads the output of mpirun, NCCL, Horovod, PyTorch, ssh, apt, DKMS or the NVIDIA driver, and names the causes that
    it shows.
  - The text may hold rank and time prefixes, colour codes, carriage returns and NUL bytes.
  - For a large file use the playbook C(ringup.cluster.explain), which does not hold it in memory.
options:
  _input:
    description: The output, as a string or a list of lines.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Say why the job failed
  ansible.builtin.debug:
    msg: "{{ (job.stdout_lines + job.stderr_lines) | ringup.cluster.explain }}"
  when: job is failed
"""

RETURN = r"""
_value:
  description: One finding for each cause, the likeliest first. Empty for healthy output.
  type: list
  elements: dict
  contains:
    id:
      description: A heading of docs/troubleshooting.md. V(unknown) if the text shows a failure but no known cause.
      type: str
    severity:
      description: V(error), or V(warning) for a fault that jobs outlive.
      type: str
    hosts:
      description: The hosts at fault, as the text names them. Empty if it does not.
      type: list
      elements: str
    evidence:
      description: The line that shows it, cut to 400 characters, without control characters, passwords and tokens.
      type: str
    fix:
      description: The cause, and what to do about it.
      type: str
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleFilterError

from ..plugin_utils._diagnosis.explain import causes
from ..plugin_utils._diagnosis.explain.stream import text_chunks


def explain(output: Any) -> list[dict[str, Any]]:
    if not isinstance(output, str):
        if not isinstance(output, Sequence) or not all(isinstance(line, str) for line in output):
            # The value itself is not shown, since it may hold a secret.
            raise AnsibleFilterError(
                "explain takes a string or a list of lines. For a registered command, pass its stdout or stderr."
            )
        output = "\n".join(line.removesuffix("\n") for line in output)
    return [asdict(finding) for finding in causes.explain(text_chunks(output))]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"explain": explain}
