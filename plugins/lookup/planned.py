"""The plan, as roles read it."""

from __future__ import annotations

DOCUMENTATION = r"""
name: planned
short_description: Read the plan of this run
version_added: 0.1.0
author: The ringup.cluster maintainers
description:
  - Internal to the collection's roles. It may change in any release.
options:
  _terms:
    description:
      - V(node) for this host's slice of the plan, the name of a value that all nodes share, or a question about the
        run so far, such as V(takes_part).
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Show the hostfile
  ansible.builtin.debug:
    msg: "{{ lookup('ringup.cluster.planned', 'hostfile') }}"
"""

RETURN = r"""
_raw:
  description: One value for each term.
  type: list
  elements: raw
"""

from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils._ansible.action import current_run, keeps_step, refuse_late_start
from ..plugin_utils._diagnosis.findings import RefusedError
from ..plugin_utils._run.flags import QUESTIONS


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[Any]:
        # A play's own keywords are read before it has a host, and so without the inventory's ringup_report_dir.
        if variables and "inventory_hostname" in variables:
            try:
                refuse_late_start(variables, self._templar.template)
            except RefusedError as refusal:
                raise AnsibleError(f"Nothing was changed. {refusal}") from None
        return [_read(term, (variables or {}).get("inventory_hostname", "")) for term in terms]


def _read(term: str, host: str) -> Any:
    run = current_run()
    if term == "strategy":
        return constants.DEFAULT_STRATEGY if keeps_step(constants.DEFAULT_STRATEGY) else "ansible.builtin.linear"
    if term in QUESTIONS:
        return QUESTIONS[term](run, host)
    value = run.store.get("slice", host) if term == "node" else run.store.get("shared", term)
    if value is None:
        raise AnsibleError(f"{host}: the plan has no {term}. The role ringup.cluster.plan must succeed there first.")
    return value
